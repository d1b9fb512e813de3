from typing import get_args

import polars as pl
import pytest

from agreement_core.config.sources import Format
from agreement_core.ingest.readers import Records, file_is_rater, reader_of
from agreement_core.ingest.readers.registry import READERS
from tests.ingest.readers.samples import MTURK
from tests.ingest.readers.support import mapped, refusal, zipped


def test_every_format_of_the_config_has_a_reader():
    assert {reader.format for reader in READERS.values()} == set(get_args(Format))


@pytest.mark.parametrize(
    "stored",
    [
        "table",
        "label_studio",
        "label_studio_flat",
        "prodigy",
        "argilla",
        "doccano",
        "mturk",
        "toloka",
        "appen",
        "potato",
        "label_studio_storage",
    ],
)
def test_each_name_that_a_ledger_may_hold_has_its_reader(stored):
    assert reader_of(Records(pl.DataFrame(), stored)).name == stored
    assert file_is_rater(stored) == (stored == "doccano")


@pytest.mark.parametrize("format", get_args(Format))
def test_an_export_with_no_tasks_yet_has_no_labels(format):
    assert mapped("[]", "ann.json", format=format).labels.is_empty()


def test_a_zip_of_several_tables_is_refused():
    table = "case_id,rater,label\n1,ann,A\n"
    assert "a zip of 2 files" in refusal(zipped({"a.csv": table, "b.csv": table}), "all.zip")


def test_a_declared_format_overrules_the_shape():
    assert "fields of a prodigy export" in refusal(MTURK, format="prodigy")
    assert "no column 'case_id'" in refusal(MTURK, format="table")

"""`aliases` renames raters and `recode` renames labels, as rows are mapped."""

import tomllib
from pathlib import PurePosixPath

import polars as pl
import pytest

from agreement_core.config import Question, Source
from agreement_core.config.loading import parse_config
from agreement_core.errors import ConfigError
from agreement_core.ingest.mapping import to_labels
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.model.records import ROW_NUMBER, Records
from agreement_core.support.normalize import displayed

ANN = '[raters.ann]\naliases = ["Ann.Smith", 1042]\n'


def config(text):
    return parse_config(tomllib.loads(text), "agreement.toml")


def people(columns, text=ANN, **source):
    frame = pl.DataFrame({"case_id": "1", **columns}).with_row_index(ROW_NUMBER, 2)
    records = Records(frame.cast({ROW_NUMBER: pl.Int64}), "table")
    path = PurePosixPath("/exports/ann.smith.csv")
    mapped = to_labels(records, Source(path="*", **source), config(text), path)
    return mapped.labels["rater", "role"].rows()


def test_an_alias_works_wherever_a_rater_is_named():
    ann, bo = ("ann", "independent"), ("bo", "independent")
    assert people({"rater": ["ann.smith", "1042", "bo"], "label": "x"}) == [ann, ann, bo]
    assert people({"1042": "x", "bo": "y"}, raters=["1042", "bo"]) == [ann, bo]
    assert people({"label": "x"}, set={"rater": "{stem}"}) == [ann]


@pytest.mark.parametrize("name", ["ann", "1042"])
def test_a_role_holds_for_all_of_a_raters_names(name):
    found = people({"rater": ["ann.smith", "ann"], "label": "x"}, f'{ANN}[roles]\nmodel = "{name}"')
    assert found == [("ann", "model")] * 2


@pytest.mark.parametrize(
    ("question", "cell", "expected"),
    [
        ({"recode": {"TRUE": "yes"}}, "true", "yes"),
        ({"recode": {"a": "b", "b": "a"}}, "a", "b"),
        ({"recode": {"old": "new"}, "classes": ["New"]}, "old", "New"),
        ({"recode": {"?": "skip"}, "abstain": ["skip"]}, "?", "abstained"),
        ({"recode": {"?": ""}}, "?", "missing"),
        ({"recode": {"NA": "north"}}, "NA", "north"),
        ({"recode": {"a": "c", "b": "c"}, "scale": "multilabel"}, "a|b|d", "c|d"),
        ({"recode": {"a": "b", "b": "c"}, "scale": "multilabel"}, "a", "b"),
        ({"recode": {"a": "z"}}, '["a", "b"]', "b|z"),
        ({"recode": {"low": 1.0}, "scale": "interval"}, "Low", "1"),
        ({"recode": {"1": 2, "2": 3}, "scale": "ordinal"}, "1,0", "2"),
    ],
)
def test_a_label_is_recoded_once(question, cell, expected):
    answer = Rubric("q", Question(**question)).read(cell)
    assert (answer.state if answer.label is None else displayed(answer.label)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ANN + '[raters.bo]\naliases = ["ann.smith"]', "belongs to both"),
        (ANN + "[raters.1042]", "belongs to both"),
        ('[raters.ann]\naliases = [" "]', "empty name or alias"),
        ('[raters.ann]\nalias = ["a"]', "nearest is 'aliases'"),
        (ANN + '[roles]\nmodel = ["ann"]\ntiebreak = [1042]', "one role"),
        ('[questions.q]\nrecode = { a = "x", A = "y" }', "both 'x' and 'y'"),
        ('[questions.q]\nrecode = { a = "x" }\nclasses = ["y"]', "'x' is not in `classes`"),
        ('[questions.q]\nrecode = { a = "x" }\nscale = "interval"', "'x' is not a number"),
        ('[questions.q]\nrecode = { a = "x" }\nmissing = ["a"]', "`missing` and `recode`"),
        ('[questions.q]\nrecode = { 1.1 = "x" }', 'in quotes: "1.1"'),
    ],
)
def test_contradictions_are_config_errors(text, message):
    with pytest.raises(ConfigError, match=message):
        config(text)

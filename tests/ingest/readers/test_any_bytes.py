"""Whatever a file holds, the outcome is labels or a refusal, and never another error."""

import gzip
import json
import os
import random
from contextlib import suppress

import pytest

from agreement_core.errors import RefusedFileError
from agreement_core.model.labels import LABEL_COLUMNS
from tests.ingest.readers import samples
from tests.ingest.readers.support import json_lines, mapped, parquet, workbook, zipped

ROUNDS = int(os.environ.get("AGREEMENT_FUZZ_ROUNDS", "40"))
TABLE = (
    "case_id,rater,label,role,labelled_at,sample_weight\n"
    '1,ann,"[1, 2]",model,25/03/2026 1:00 PM,2\n1,bo,NA,,2026-03-01T10:00:00+01:00,"0,5"\n'
)
DOCCANO = json_lines({"id": 1, "text": "x", "label": ["A"], "Comments": []})
SAMPLES = {
    "table.csv": TABLE,
    "table.csv.gz": gzip.compress(TABLE.encode(), mtime=0),
    "table.jsonl": json_lines({"case_id": 1, "rater": "ann", "label": ["a"], "labelled_at": 1e9}),
    "table.parquet": parquet(case_id=[1, 2], rater=["ann", "bo"], label=[["a"], []]),
    "table.xlsx": workbook(labels=[line.split(",") for line in TABLE.splitlines()]),
    "label_studio.json": samples.LABEL_STUDIO,
    "label_studio.csv": samples.LABEL_STUDIO_CSV,
    "prodigy.jsonl": json_lines(samples.prodigy("a", "accept", options=[], accept=[1], meta={})),
    "argilla_nested.json": (samples.EXPORTS / "argilla_nested.json").read_text(),
    "argilla_flat.json": (samples.EXPORTS / "argilla_flat.json").read_text(),
    "doccano.jsonl": DOCCANO,
    "doccano.zip": zipped({"ann.jsonl": DOCCANO, "bo.jsonl": DOCCANO}),
    "mturk.csv": samples.MTURK,
    "toloka.tsv": samples.TOLOKA,
}
ODD_BYTES = [b"", b'"', b",", b"\n", b"\r", b"\t", b"[", b"}", b"\0", b"\xff", b"\x1f", b"9" * 30]
ODD_VALUES = [None, True, -1, 1e300, "", "*", "^a$", "#row", "\ud83d", [], [[]], [{}], {}, {"": []}]


def damaged(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        patch = rng.choice([*ODD_BYTES, rng.randbytes(2), data[source : source + 20]])
        data = data[:at] + patch + data[at + rng.choice([0, len(patch), 9, len(data)]) :]
    return data


def reshaped(value, rng: random.Random):
    """Still JSON, with a few values and keys that no tool would write."""
    if rng.random() < 0.03:
        return rng.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {
            str(rng.choice(ODD_VALUES)) if rng.random() < 0.03 else key: reshaped(item, rng)
            for key, item in value.items()
        }
    return [reshaped(item, rng) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_labels_or_a_refusal(name):
    sample = SAMPLES[name]
    data = sample.encode() if isinstance(sample, str) else sample
    settings = {"questions": ["label"]} if name == "label_studio.csv" else {}
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        is_reshaped = ".json" in name and seed % 2
        content = json.dumps(reshaped(json.loads(data), rng)) if is_reshaped else damaged(data, rng)
        with suppress(RefusedFileError):
            assert mapped(content, name, **settings).labels.schema == LABEL_COLUMNS, seed

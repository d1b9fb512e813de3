import pytest

from agreement_core.config import Question
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.support.normalize import displayed

INTERVAL = {"scale": "interval"}
SETS = {"scale": "multilabel"}


@pytest.mark.parametrize(
    ("question", "cell", "expected"),
    [
        ({}, " None ", "None"),
        ({}, "NaN", "missing"),
        ({}, "#N/A", "missing"),
        ({}, "[draft]", "[draft]"),
        ({}, '["a"]', "a"),
        ({}, "['b', 'a', 'A']", "a|b"),
        ({"abstain": ["Skip"]}, "SKIP", "abstained"),
        ({"missing": [-1]}, "-1.0", "missing"),
        ({"classes": ["Refund"]}, "refund ", "Refund"),
        ({"classes": ["null", "NA"]}, "null", "null"),
        ({"classes": ["null", "NA"]}, "na", "NA"),
        ({"classes": ["a"]}, "N/A", "missing"),
        ({"classes": [1, 2]}, "2,0", "2"),
        ({"classes": ["[0, 5]"]}, "[0, 5]", "[0, 5]"),
        (INTERVAL, "2,50", "2.5"),
        (INTERVAL, "1,234.5", "1234.5"),
        (INTERVAL, "1.234,5", "1234.5"),
        (INTERVAL, "1 234", "1234"),
        (INTERVAL, "−1E-5", "-0.00001"),
        (INTERVAL | {"missing": [-99]}, "-99,0", "missing"),
        (SETS, "b | a|", "a|b"),
        (SETS, "[]", ""),
        (SETS, "", "missing"),
        ({"separator": ";", "classes": ["A", "B"]}, "b;a", "A|B"),
    ],
)
def test_what_a_cell_means(question, cell, expected):
    answer = Rubric("q", Question(**question)).read(cell)
    assert answer.fault is None
    assert (answer.state if answer.label is None else displayed(answer.label)) == expected


@pytest.mark.parametrize(
    ("question", "cell", "fault"),
    [
        ({"classes": ["refund", "other"]}, "refnud", "'refnud' is not in `classes`"),
        ({"classes": ["a"], **SETS}, "a|z", "'z' is not in `classes`"),
        ({"scale": "ordinal"}, "high", "in order in `classes`"),
        ({"scale": "ratio"}, "-1", "below zero"),
        ({"scale": "nominal"}, '["a", "b"]', "several labels"),
        (INTERVAL, "1e999", "not a number"),
        (INTERVAL, "1,2,3", "not a number"),
        ({}, "#REF!", "spreadsheet's error"),
        ({}, '{"choice": "a"}', "nested JSON"),
    ],
)
def test_a_cell_that_is_no_valid_label(question, cell, fault):
    answer = Rubric("q", Question(**question)).read(cell)
    assert answer.label is None
    assert fault in answer.fault

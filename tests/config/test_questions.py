import pytest
from pydantic import ValidationError

from agreement_core.config import Question

GRADES = {"scale": "ordinal", "classes": ["low", "high"]}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": ["yes", "yes "]}, "twice"),
        ({"classes": [1, 1.0]}, "twice"),
        ({"classes": ["a", ""]}, "empty"),
        ({"classes": ["NA"], "missing": ["na"]}, "`classes` and `missing`"),
        ({"missing": ["skip"], "abstain": ["skip"]}, "`missing` and `abstain`"),
        ({"scale": "interval", "classes": ["low"]}, "not a number"),
        ({"scale": "ratio", "classes": [-1, 1]}, "negative"),
        ({"scale": "ordinal", "separator": "|"}, "multilabel"),
        ({"classes": ["a", "b"], "weights": [[1, 0], [0, 1]]}, "nominal question"),
        ({"scale": "ordinal", "weights": [[1]]}, "needs `classes`"),
        ({**GRADES, "weights": [[1, 0], [1]]}, "2 rows of 2"),
        ({**GRADES, "weights": [[0, 1], [1, 0]]}, "diagonal"),
        ({**GRADES, "weights": [[1, 2], [2, 1]]}, "up to 1"),
        ({**GRADES, "weights": [[1, 0.2], [0.5, 1]]}, "the other way"),
        ({"judge_margin": 10}, "less than 1"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Question(**settings)

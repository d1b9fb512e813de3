import pytest

from agreement_core import measure
from agreement_core.model.coefficients import COEFFICIENTS, Rows
from agreement_core.model.coefficients.base import register
from agreement_core.model.coefficients.overall import ChanceCorrected, Uncorrected
from agreement_core.stats.coefficients import Statistic, fleiss_kappa


class Unanimity(Uncorrected):
    name, title = "unanimity", "Unanimity"
    published = Rows.POOLED

    @staticmethod
    def formula(ratings):
        return Statistic(ratings.grouped.mean(1.0 * (ratings.within_case == 0)))


def test_a_new_coefficient_is_published_where_it_says(monkeypatch):
    monkeypatch.setitem(COEFFICIENTS, Unanimity.name, Unanimity())
    rows = [
        {"case_id": case, "rater": f"r{rater}", "label": label}
        for case, labels in enumerate(["aaa", "bbb", "aab", "abb", "aaa"])
        for rater, label in enumerate(labels)
    ]
    assert measure(rows).metrics.filter(metric="unanimity")["value"].item() == pytest.approx(0.6)


def test_a_coefficient_without_its_own_explanation_is_refused():
    class Unexplained(ChanceCorrected):
        name = title = "unexplained"
        formula = staticmethod(fleiss_kappa)

    with pytest.raises(TypeError, match="expected"):
        register(Unexplained)
    assert "unexplained" not in COEFFICIENTS

import numpy as np
import pytest

from agreement_core.stats.contingency import clearest_gap


@pytest.mark.parametrize(("having", "found"), [(590_000, None), (610_000, 0)])
def test_a_sure_gap_needs_an_odds_ratio_of_one_and_a_half(having, found):
    assert clearest_gap(np.array([[having], [500_000.0]]), np.array([1e6, 1e6])) == found

import numpy as np
import pytest

from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Linear, Nominal, Quadratic, Ratio
from agreement_core.stats.set_distances import Jaccard, Masi

LABELS = 400
_rng = np.random.default_rng(0)
VALUES = 1e6 + _rng.random(LABELS)
_ticked = np.unique(_rng.random((3 * LABELS, 70)) < 0.07, axis=0)[::2][:LABELS]
SETS = CountMatrix(LABELS, *np.nonzero(_ticked), np.ones(_ticked.sum()))


@pytest.mark.parametrize(
    "distance",
    [Nominal(LABELS), Linear(VALUES), Quadratic(VALUES), Ratio(VALUES), Jaccard(SETS), Masi(SETS)],
    ids=lambda distance: type(distance).__name__,
)
def test_each_shortcut_equals_visiting_every_pair(distance):
    rng = np.random.default_rng(0)
    amounts = rng.random((5, LABELS)) * (rng.random((5, LABELS)) < [[1], [0], [0.01], [0.9], [0.1]])
    held = np.nonzero(amounts)
    table = distance.between(*np.divmod(np.arange(LABELS**2), LABELS)).reshape(LABELS, LABELS)
    found = distance.to_row(CountMatrix(5, *held, amounts[held]))
    np.testing.assert_allclose(found, (amounts @ table)[held], rtol=1e-9)


def test_masi_discounts_by_how_the_sets_overlap():
    members = [[], [0], [0, 1], [1, 2], [3]]
    row, member = np.array([(at, m) for at, held in enumerate(members) for m in held]).T
    masi = Masi(CountMatrix(5, row, member, np.ones(len(row))))
    found = masi.between(np.array([0, 0, 1, 2, 2]), np.array([0, 1, 2, 3, 4]))
    assert found == pytest.approx([0, 1, 1 - 1 / 2 * 2 / 3, 1 - 1 / 3 * 1 / 3, 1])

"""One-to-one matchings in a bipartite graph whose links are listed in order of preference.

A link joins `left[i]` and `right[i]`. Many small graphs can be solved at once, as one large graph.
"""

import numpy as np

from agreement_core.stats.arrays import Flags, Ints


def greedy_matching(left: Ints, right: Ints) -> Flags:
    """Marks the links that one pass takes, which takes every link whose two ends are still free."""
    chosen, waiting = np.zeros(len(left), dtype=np.bool_), np.arange(len(left))
    while len(waiting):
        # Nothing can pre-empt a link that comes first at both ends, so all those go in at once.
        a, b = left[waiting], right[waiting]
        taken = _comes_first(a) & _comes_first(b)
        chosen[waiting[taken]] = True
        is_free = avoids(a, taken) & avoids(b, taken)
        waiting = waiting[is_free]
        if is_free.mean() > 0.75:  # a long chain, which would take as many rounds as it has links
            chosen[waiting[_one_by_one(left[waiting], right[waiting])]] = True
            break
    return chosen


def preferred_maximum_matching(left: Ints, right: Ints) -> Flags:
    """Marks as many links as can be matched. A link is passed over only if it would cost a pair."""
    chosen, waiting = np.zeros(len(left), dtype=np.bool_), np.arange(len(left))
    while len(waiting):
        a, b = (np.unique(ends[waiting], return_inverse=True)[1] for ends in (left, right))
        is_usable, component, most = _in_some_maximum_matching(a, b)
        waiting, a, b, component = (each[is_usable] for each in (waiting, a, b, component))
        greedy = greedy_matching(a, b)
        is_solved = np.bincount(component, greedy, len(most)) == most
        taken = np.where(is_solved[component], greedy, _comes_first(component))
        chosen[waiting[taken]] = True
        waiting = waiting[avoids(a, taken) & avoids(b, taken)]
    return chosen


def avoids(ends: Ints, taken: Flags) -> Flags:
    """Marks the links whose end is not the end of a `taken` link."""
    is_free = np.ones(ends.max(initial=0) + 1, dtype=np.bool_)
    is_free[ends[taken]] = False
    return is_free[ends]


def _comes_first(ends: Ints) -> Flags:
    """Marks the first link at each end."""
    place, first = np.arange(len(ends)), np.full(ends.max(initial=0) + 1, len(ends))
    np.minimum.at(first, ends, place)
    return np.asarray(first[ends] == place)


def _one_by_one(left: Ints, right: Ints) -> list[int]:
    """Returns the places of the links in the greedy matching."""
    used_left, used_right, chosen = set[int](), set[int](), []
    for place, (a, b) in enumerate(zip(left.tolist(), right.tolist(), strict=True)):
        if a not in used_left and b not in used_right:
            used_left.add(a)
            used_right.add(b)
            chosen.append(place)
    return chosen


def _in_some_maximum_matching(a: Ints, b: Ints) -> tuple[Flags, Ints, Ints]:
    """Marks the links that cost no pair, and returns their components and each one's pair count.

    Given one maximum matching, another link can be swapped in exactly if it lies on a cycle of the
    residual flow network (the Dulmage-Mendelsohn decomposition). Ends are numbered without gaps.
    """
    from scipy.sparse import csgraph, csr_array  # slow to import, and most nights never get here

    n_left, n_right = int(a.max()) + 1, int(b.max()) + 1
    source, sink = n_left + n_right, n_left + n_right + 1

    def graph(tails: Ints, heads: Ints, shape: tuple[int, int]) -> csr_array:
        return csr_array((np.ones(len(tails), dtype=np.int8), (tails, heads)), shape=shape)

    partner = csgraph.maximum_bipartite_matching(graph(a, b, (n_left, n_right)), "column")
    is_matched, b, shape = partner[a] == b, b + n_left, (sink + 1, sink + 1)
    tails = np.concatenate([np.full(n_left, source), a, np.arange(n_left, source)])
    heads = np.concatenate([np.arange(n_left), b, np.full(n_right, sink)])
    is_full = np.concatenate([partner >= 0, is_matched, np.isin(np.arange(n_right), partner)])
    residual = graph(np.where(is_full, heads, tails), np.where(is_full, tails, heads), shape)
    _, cycle = csgraph.connected_components(residual, connection="strong")
    is_usable = is_matched | (cycle[a] == cycle[b])
    usable = graph(a[is_usable], b[is_usable], shape)
    n_components, component = csgraph.connected_components(usable, directed=False)
    return is_usable, component[a], np.bincount(component[a[is_matched]], minlength=n_components)

"""One-to-one matchings in a bipartite graph whose links are listed in order of preference.

A link joins `left[i]` and `right[i]`. Many small graphs can be solved at once, as one large graph.
"""

from typing import Any

import numpy as np

from agreement_core.stats.arrays import Flags, Ints, first_of_group, ranked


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
    """Marks as many links as can be matched. A link is passed over only if it would cost a pair.

    Each round drops the links that would cost one, and takes the start of a greedy pass.
    """
    chosen, waiting = np.zeros(len(left), dtype=np.bool_), np.arange(len(left))
    while len(waiting):
        a, b = (ranked(ends[waiting], int(ends.max()) + 1)[1] for ends in (left, right))
        is_usable, component, most = _in_some_maximum_matching(a, b)
        waiting, a, b, component = (each[is_usable] for each in (waiting, a, b, component))
        taken = _safe_start(a, b, component, most)
        chosen[waiting[taken]] = True
        waiting = waiting[avoids(a, taken) & avoids(b, taken)]
    return chosen


def _safe_start(a: Ints, b: Ints, component: Ints, most: Ints) -> Flags:
    """Marks the first links of each component's greedy matching, so that `most` stay possible.

    It tries them all, then half as many, and so on. The very first is known to cost nothing.
    """
    greedy = np.flatnonzero(greedy_matching(a, b))
    greedy = greedy[np.argsort(component[greedy], kind="stable")]
    own = component[greedy]
    turn, n_taken = np.arange(len(own)) - first_of_group(own), np.bincount(own, minlength=len(most))
    is_doubtful = n_taken < most
    while True:
        n_taken = np.where(is_doubtful, np.maximum(n_taken // 2, 1), n_taken)
        taken = np.zeros(len(a), dtype=np.bool_)
        taken[greedy[turn < n_taken[own]]] = True
        if not (is_doubtful := is_doubtful & (n_taken > 1)).any():
            return taken
        rest = np.flatnonzero(is_doubtful[component] & avoids(a, taken) & avoids(b, taken))
        matched = rest[_maximum_flow(a[rest], b[rest])[0]]
        is_doubtful &= n_taken + np.bincount(component[matched], minlength=len(most)) < most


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
    residual network (the Dulmage-Mendelsohn decomposition).
    """
    from scipy.sparse.csgraph import connected_components

    is_matched, residual = _maximum_flow(a, b)
    _, cycle = connected_components(residual, connection="strong")
    b = b + a.max() + 1
    is_usable = is_matched | (cycle[a] == cycle[b])
    usable = _graph(a[is_usable], b[is_usable], len(cycle))
    n_components, component = connected_components(usable, directed=False)
    return is_usable, component[a], np.bincount(component[a[is_matched]], minlength=n_components)


def _maximum_flow(a: Ints, b: Ints) -> tuple[Flags, Any]:
    """Marks the links of one maximum matching, and returns the residual network of that flow.

    Its nodes are the left ends, the right ends, a source and a sink. SciPy's own bipartite matching
    will not do, since it takes exponential time on chains of overlapping marks.
    """
    from scipy.sparse.csgraph import maximum_flow

    n_left = int(a.max(initial=0)) + 1
    b = b + n_left
    source = int(b.max(initial=n_left)) + 1
    tails = np.concatenate([np.full(n_left, source), a, np.arange(n_left, source)])
    heads = np.concatenate([np.arange(n_left), b, np.full(source - n_left, source + 1)])
    network = _graph(tails, heads, source + 2)
    flow = maximum_flow(network, source, source + 1).flow
    carried, partner = (flow[:n_left] > 0).nonzero(), np.full(n_left, -1)
    partner[carried[0]] = carried[1]
    return partner[a] == b, network - flow > 0


def _graph(tails: Ints, heads: Ints, n_nodes: int) -> Any:
    from scipy.sparse import csr_array  # slow to import, and most nights never get here

    ends = tails.astype(np.int32), heads.astype(np.int32)
    return csr_array((np.ones(len(tails), dtype=np.int32), ends), shape=(n_nodes, n_nodes))

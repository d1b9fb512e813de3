"""What Krippendorff's alpha over characters needs to know of each case.

The text is cut at the ends of all spans, so the work grows with the spans and not with the text.
Offsets and lengths count only the characters that are not whitespace.
"""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, distinct, spans, sums


class Covered(NamedTuple):
    """A row for each case and value that some rater gave to any of its characters."""

    case: Ints
    value: Ints
    covered: Floats  # the characters with this value, summed over the raters
    differing: Floats  # as in `Characters`, for this value against all the rest


class Characters(NamedTuple):
    differing: Floats  # for each case: ordered pairs of different values, over raters − 1
    by_class: Covered  # where a value is a class
    by_set: Covered  # where it is the whole set of classes on a character, as an index into `sets`
    sets: list[tuple[int, ...]]


def compare_characters(
    n_raters: Ints, case: Ints, answer: Ints, offsets: Ints, klass: Ints
) -> Characters:
    """`n_raters` is for each case. The rest are for each span, with `offsets` as (spans, 2)."""
    (cut_case, cut), place = distinct(np.repeat(case, 2), offsets.ravel())
    first, last = place.reshape(-1, 2).T
    length, r = np.diff(cut, append=0), n_raters[cut_case]  # of the piece that begins at each cut
    span, piece = spans(first, last - first)
    (piece, answer, klass), _ = distinct(piece, answer[span], klass[span])

    def tally(piece: Ints, value: Ints) -> tuple[Covered, Floats]:
        """Also returns each piece's sum of squared votes."""
        (piece, value), cell = distinct(piece, value)
        k, size = np.bincount(cell), length[piece]
        keys, row = distinct(cut_case[piece], value)
        covered, apart = (
            sums(row, size * each, len(keys[0])) for each in (k, 2 * k * (r[piece] - k))
        )
        found = Covered(keys[0], keys[1], covered, apart / (n_raters[keys[0]] - 1))
        return found, sums(piece, k * k, len(cut))

    is_first = (np.diff(piece, prepend=-1) != 0) | (np.diff(answer, prepend=-1) != 0)
    value, sets = _number_sets(np.flatnonzero(is_first), klass)
    by_set, alike = tally(piece[is_first], value)
    blank = r - np.bincount(piece[is_first], minlength=len(cut))
    apart = sums(cut_case, length * (r * r - alike - blank * blank), len(n_raters))
    return Characters(apart / np.maximum(n_raters - 1, 1), tally(piece, klass)[0], by_set, sets)


def _number_sets(starts: Ints, members: Ints) -> tuple[Ints, list[tuple[int, ...]]]:
    """Numbers the sets that begin at `starts`. A set of one class has that class's number."""
    numbers: dict[tuple[int, ...], int] = {
        (each,): each for each in range(members.max(initial=-1) + 1)
    }
    value, ends = members[starts], np.append(starts[1:], len(members))
    several = np.flatnonzero(ends[: len(starts)] - starts > 1)
    listed = members.tolist() if len(several) else []
    value[several] = [
        numbers.setdefault(tuple(listed[start:end]), len(numbers))
        for start, end in zip(starts[several].tolist(), ends[several].tolist(), strict=True)
    ]
    return value, list(numbers)

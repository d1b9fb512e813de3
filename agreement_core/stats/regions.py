"""Intersection over union (IoU) of spans and of boxes.

A region is a row: `start, end` for a span, and `x, y, width, height, rotation` for a box. A box is
turned clockwise about (x, y) by `rotation` degrees, with y pointing down.
"""

import numpy as np

from agreement_core.stats.arrays import Floats, Ints

DECIMALS = 9  # so that an IoU of exactly a half is not lost to rounding


def are_spans(regions: Floats) -> bool:
    return bool(regions.shape[1] == 2)


def overlaps(regions: Floats, a: Ints, b: Ints) -> tuple[Ints, Floats]:
    """Returns the places at which regions `a` and `b` overlap, and their IoU there."""
    bounds = _bounds(regions)
    at, shared = np.arange(len(a)), np.ones(1)
    for low, high in bounds:
        extent = np.minimum(high[a], high[b]) - np.maximum(low[a], low[b])
        kept = np.flatnonzero(extent > 0)
        at, a, b, shared = at[kept], a[kept], b[kept], (shared * extent)[kept]
    size = np.prod([high - low for low, high in bounds], axis=0)
    if not are_spans(regions) and regions[:, 4].any():
        is_turned = regions[:, 4] != 0
        size = np.where(is_turned, regions[:, 2] * regions[:, 3], size)
        turned = is_turned[a] | is_turned[b]
        shared[turned] = _shared_area(regions[a[turned]], regions[b[turned]])
    return at, np.minimum(np.round(shared / (size[a] + size[b] - shared), DECIMALS), 1)


def corners(boxes: Floats) -> Floats:
    """Returns (boxes, 4, 2): the corners of each box, clockwise from (x, y)."""
    x, y, width, height, rotation = boxes.T[:, :, None]
    cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
    along, down = width * [0, 1, 1, 0], height * [0, 0, 1, 1]
    return np.stack([x + along * cos - down * sin, y + along * sin + down * cos], axis=-1)


def with_positive_sizes(boxes: Floats) -> Floats:
    """Returns the same boxes, each described from the corner that makes both its sizes positive."""
    flipped = np.column_stack([boxes[:, :2], np.minimum(boxes[:, 2:4], 0), boxes[:, 4]])
    is_flipped = flipped[:, 2:4].any(axis=1)
    origin = boxes[:, :2].copy()
    origin[is_flipped] = corners(flipped[is_flipped])[:, 2]
    found = np.column_stack([origin, np.abs(boxes[:, 2:4]), boxes[:, 4] % 360])
    return np.where(found == 0, 0, found)  # never -0.0


def _bounds(regions: Floats) -> list[tuple[Floats, Floats]]:
    """Returns the least and the greatest coordinate of each region, for each axis."""
    if are_spans(regions):
        return [(regions[:, 0], regions[:, 1])]
    low, high = regions[:, :2].copy(), regions[:, :2] + regions[:, 2:4]
    turned = regions[:, 4] != 0
    points = corners(regions[turned])
    low[turned], high[turned] = points.min(axis=1), points.max(axis=1)
    return list(zip(low.T, high.T, strict=True))


def _shared_area(one: Floats, other: Floats) -> Floats:
    import shapely  # only turned boxes need it

    polygons = (shapely.polygons(corners(boxes)) for boxes in (one, other))
    return np.asarray(shapely.area(shapely.intersection(*polygons)))

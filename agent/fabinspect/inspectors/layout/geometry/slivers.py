"""Shapes and gaps too fine for the 4 nm raster, found on the exact polygons."""

import klayout.db as db

from fabinspect.inspectors.layout.maps import DEAD_END_NM

SLIVER_NM = 3  # the library has few lines or gaps under this
SPECK_NM = 8  # two pixels, under which a dot or a pinhole is faint
MARGIN_NM = 0.5
FACING_DEG = 83  # under a right angle however it snaps; a point too sharp to face a wall is a sliver itself
CRACK_UNITS = 2  # what snapping may leave between shapes that abut
MAX_CRACK_NM = 1  # however coarse the file's grid is
BURR_NM = 0.05  # edges shorter than this are left by filling cracks
MAX_SORTED = 200_000  # narrow places in one block, past which they are not told apart


def narrow_places(merged: db.Region, core: db.Box, unit_nm: float) -> db.Region:
    """Wherever two edges face each other across a sliver, except at the tips of corners and in nicks."""
    width, margin = (max(round(nm / unit_nm), 1) for nm in (SLIVER_NM, MARGIN_NM))
    outline = _edges(merged)  # checked far faster than the polygons
    pairs = outline.width_check(width, ignore_angle=FACING_DEG)
    pairs += outline.space_check(width, ignore_angle=FACING_DEG)
    pairs = pairs.with_length_both(round(BURR_NM / unit_nm), None, False)
    if pairs.count() > MAX_SORTED:
        return db.Region(pairs.bbox().enlarged(margin))
    places = pairs.polygons(margin).interacting(db.Region(core))
    if places.is_empty():
        return places

    # The outline passes just once through a dead end. Through a neck or a gap it passes twice,
    # and a speck or a pinhole has its own.
    dead_ends = places.with_bbox_max(0, round(DEAD_END_NM / unit_nm) + 2 * margin, False)
    for side in (dead_ends & merged, dead_ends - merged):
        parts = side.merged(True, 1)  # corners that only touch are two parts
        parts.merged_semantics = False
        dead_ends = dead_ends.interacting(parts, 1, 1).not_interacting(parts.with_holes(0, True))
    return places - dead_ends


def specks(merged: db.Region, unit_nm: float) -> db.Region:
    """Dots and pinholes."""
    size = round(SPECK_NM / unit_nm)
    return merged.with_bbox_max(0, size, False) + merged.holes().with_bbox_max(0, size, False)


def hairlines(shapes: db.Region, drawn: db.Region) -> db.Region:
    """Lines and points with no width that lie outside the rest. Merging drops them, but a writer may not."""
    shapes.merged_semantics = False
    flat = shapes.with_area(0, False)
    flat.merged_semantics = False
    hairs = _edges(flat).extended(1, 1, 1, 1, False) + flat.with_perimeter(0, False).extents(1)
    return hairs if hairs.is_empty() else hairs - drawn.sized(CRACK_UNITS)


def crack_width(file_unit: int, unit_nm: float) -> int:
    """Nothing is drawn finer than the file's unit. Slanted edges that come closer were meant to meet."""
    return max(min(file_unit - CRACK_UNITS, round(MAX_CRACK_NM / unit_nm)), CRACK_UNITS)


def without_cracks(merged: db.Region, width: int, *, only_slanted: bool) -> db.Region:
    edges = _edges(merged).with_angle(db.Edges.OrthoEdges, True) if only_slanted else _edges(merged)
    edges.merged_semantics = False
    cracks = edges.space_check(width, ignore_angle=FACING_DEG)
    return merged if cracks.is_empty() else (merged + cracks.polygons(1)).merged()


def _edges(region: db.Region) -> db.Edges:
    """As they are: merging would cancel a line's way out with its way back."""
    edges = region.edges()
    edges.merged_semantics = False
    return edges

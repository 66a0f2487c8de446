"""Random patterns, rich in gaps and necks on both sides of what prints, and in wide shapes."""

from itertools import product

import numpy as np
from numpy.random import Generator

from fabinspect.inspectors.layout.geometry.strokes import Stroke, box, disc, placed

REACH_NM = 440  # covers a tile at any angle
FAMILY_SHARES = (0.32, 0.15, 0.15, 0.12, 0.12, 0.14)
WIRING_TRIES = 900


def draw(rng: Generator) -> list[Stroke]:
    family = (_tracks, _mesh, _wiring, _corners, _scatter, _pads)[rng.choice(6, p=FAMILY_SHARES)]
    strokes = family(rng)
    if rng.random() < 0.1:
        strokes = [box(0, 0, 2 * REACH_NM, 2 * REACH_NM), *(Stroke(p, not erases) for p, erases in strokes)]
    if rng.random() < 0.15:
        strokes += [_pinhole(rng) for _ in range(rng.integers(8, 40))]
    for degrees in (0, 90, 180, 270):  # the edge of an array, or a lone pattern
        if rng.random() < 0.12:
            strokes += placed([box(rng.uniform(60, 260) + 500, 0, 1000, 2000, erases=True)], degrees)
    degrees = rng.choice([0, 45, rng.uniform(0, 90)], p=(0.72, 0.08, 0.2)) + 90 * int(rng.integers(4))
    x, y = rng.uniform(-16, 16, 2)
    return placed(strokes, degrees, at=(x, y))


def _between(rng: Generator, low: float, high: float) -> float:
    """Even on a log scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _marginal(rng: Generator) -> float:
    return float(rng.uniform(3, 13) if rng.random() < 0.85 else rng.uniform(1, 5))


def _sound(rng: Generator, most: float = 220) -> float:
    return _between(rng, 12, 40 if rng.random() < 0.25 else most)


def _link(rng: Generator, x: float, y: float, length: float, width: float) -> Stroke:
    """A neck along x, in the middle of a line of the given width, along one edge, or anywhere."""
    neck = min(_marginal(rng), width)
    return box(x, y + rng.choice([0, 0, -1, 1, rng.uniform(-1, 1)]) * (width - neck) / 2, length + 1, neck)


def _pinhole(rng: Generator) -> Stroke:
    """Anywhere, so that some are nicks in an edge."""
    x, y = rng.uniform(-320, 320, 2)
    size = rng.uniform(3, 16)
    if rng.random() < 0.3:
        return disc(x, y, size, 16, erases=True)
    return box(x, y, size, size * rng.choice([1, rng.uniform(0.5, 2)]), erases=True)


def _tracks(rng: Generator) -> list[Stroke]:
    """Lines and spaces with necks, line ends, spurs, straps and notches."""
    width, space = _sound(rng, 140), _sound(rng, 300)
    is_regular, spacing = rng.random() < 0.55, _between(rng, 130, 700)
    strokes, y = [], -REACH_NM + 0.0
    while y < REACH_NM:
        if not is_regular:
            width = _marginal(rng) if rng.random() < 0.08 else _sound(rng, 180)
            space = _marginal(rng) if rng.random() < 0.1 else _sound(rng)
        y += width / 2
        strokes.append(box(0, y, 2 * REACH_NM, width))
        x = -REACH_NM + rng.uniform(0, spacing)
        while x < REACH_NM:
            length = _between(rng, 8, 240)
            strokes += _feature(rng, x + length / 2, y, length, width, space)
            x += length + rng.uniform(20, 2 * spacing)
        y += width / 2 + space
    return strokes


def _feature(rng: Generator, x: float, y: float, length: float, width: float, space: float) -> list[Stroke]:
    cut = box(x, y, length, width + 0.1, erases=True)
    top = y + width / 2
    match rng.choice(7, p=(0.27, 0.05, 0.16, 0.14, 0.25, 0.05, 0.08)):
        case 0:
            return [cut, _link(rng, x, y, length, width)]
        case 1:  # a neck that tapers
            neck = _marginal(rng) / 2
            half = np.array([(-length / 2 - 1, -width / 2), (0, -neck), (length / 2 + 1, -width / 2)])
            return [cut, Stroke(np.r_[half, -half] + np.array([x, y]))]
        case 2:
            return [box(x, y, _marginal(rng), width + 0.1, erases=True)]
        case 3:
            return [cut]
        case 4:  # spurs from one line or from both, which leave a gap
            spurs = max(space - (_marginal(rng) if rng.random() < 0.85 else _sound(rng)), 0)
            lower = spurs * rng.choice([0, 0.5, 1])
            upper = spurs - lower
            return [box(x, top + lower / 2, length, lower), box(x, top + space - upper / 2, length, upper)]
        case 5:
            return [box(x, top + space / 2, length / 2, space + 1)]
        case _:
            return [box(x, top, length / 2, width * rng.uniform(0.1, 1.4), erases=True)]


def _mesh(rng: Generator) -> list[Stroke]:
    """Nodes on a grid, linked at random: contacts, routed logic, or a sheet of holes."""
    width, space = _sound(rng, 260), max(_sound(rng), 16)
    pitch = width + space
    linked = rng.choice([0, 0.25, 0.5, 1], 2, p=(0.3, 0.3, 0.3, 0.1))
    faulty = min(rng.uniform(0, 0.8), _between(rng, 0.5, 4) * (pitch / 250) ** 2)
    is_round = rng.random() < 0.15
    steps = np.arange(-REACH_NM - rng.uniform(0, pitch), REACH_NM + pitch, pitch)
    strokes = []
    for x, y in product(steps, steps):
        if np.hypot(x, y) > REACH_NM + pitch:
            continue
        size = rng.uniform(3, 20) if rng.random() < faulty / 4 else width
        strokes.append(disc(x, y, size * 1.1, 16) if is_round else box(x, y, size, size))
        for degrees, share in zip((0, 90), linked, strict=True):
            link = []
            if rng.random() < faulty / 2:
                arm = max(space - _marginal(rng), 0)
                tip = box((width + arm) / 2, 0, arm + 0.1, width * rng.choice([1, rng.uniform(0.2, 1)]))
                link = [tip if rng.random() < 0.5 else _link(rng, pitch / 2, 0, space, width)]
            elif rng.random() < share:
                link = [box(pitch / 2, 0, space + 1, width)]
            strokes += placed(link, degrees, at=(x, y))
    return strokes


def _wiring(rng: Generator) -> list[Stroke]:
    """Wires with bends and tees, packed as tightly as a spacing rule allows, and a few that break it."""
    width = _sound(rng, 50)
    rule, snap = _between(rng, 9, 12 + width), rng.choice([1, width / 2, width])
    wires = np.zeros((0, 4))  # centre and size
    for _ in range(WIRING_TRIES):
        size = np.array([width, width * rng.uniform(1, 9)])
        centre = np.round(rng.uniform(-350, 350, 2) / snap) * snap
        size = size[:: rng.choice([1, -1])]
        if len(wires) and rng.random() < 0.5:  # from the end or the side of another
            other = wires[rng.integers(len(wires))]
            joint = other[:2] + (other[2:] - width) / 2 * rng.choice([-1, 1, rng.uniform(-1, 1)])
            centre = joint + (size - width) / 2 * rng.choice([-1, 1])
        gaps = np.abs(wires[:, :2] - centre) - (wires[:, 2:] + size) / 2
        is_joined = gaps.max(axis=1) < 0.1 - width
        is_clear = np.linalg.norm(np.maximum(gaps, 0), axis=1) >= (rule if rng.random() < 0.9 else 2)
        if (is_joined | is_clear).all() and is_joined.sum() < 2:
            wires = np.vstack([wires, [*centre, *size]])
    return [box(*wire) for wire in wires]


def _corners(rng: Generator) -> list[Stroke]:
    """Corners that nearly meet or barely overlap, and points of every sharpness."""
    strokes = []
    pitch = rng.uniform(110, 220)
    for x, y in product(np.arange(-360, 361, pitch), repeat=2):
        (w0, h0), (w1, h1) = np.exp(rng.uniform(np.log(14), np.log(0.42 * pitch), (2, 2)))
        dx, dy = rng.uniform(-12, 18, 2)
        point = np.array([(0, 0), (-2 * w0, 0), (-2 * w0, rng.choice([2 * w0, h0, 2 * h0]))])
        first = Stroke(point * (0.5, -0.5)) if rng.random() < 0.3 else box(-w0 / 2, -h0 / 2, w0, h0)
        pair = (
            [Stroke(point + np.array([w0, -h0]))]
            if rng.random() < 0.15
            else [first, box(dx + w1 / 2, dy + h1 / 2, w1, h1)]
        )
        strokes += placed(
            pair, 90 * int(rng.integers(4)), at=(x + rng.uniform(-8, 8), y + rng.uniform(-8, 8))
        )
    return strokes


def _scatter(rng: Generator, count: int | None = None) -> list[Stroke]:
    """Bars, rings, wedges and slits that meet by accident."""
    strokes = []
    is_square = rng.random() < 0.5
    for _ in range(rng.integers(2, 40) if count is None else count):
        long = _between(rng, 8, 600)
        short = _marginal(rng) if rng.random() < 0.35 else _sound(rng, 160)
        match rng.choice(5, p=(0.55, 0.21, 0.12, 0.12, 0) if not is_square else (0.7, 0.25, 0, 0, 0.05)):
            case 0:
                shape = [box(0, 0, long, short)]
            case 1:
                shape = [box(0, 0, long, short / rng.choice([1, 1, 3]), erases=True)]
            case 2:
                shape = [disc(0, 0, long + 2 * short), disc(rng.uniform(0, short), 0, long, erases=True)]
            case 3:
                shape = [Stroke(np.array([(0, -short), (0, short), (long, 0)]), rng.random() < 0.4)]
            case _:
                shape = [box(0, 0, 2 * short, 2 * short), box(0, 0, short, short, erases=True)]
        x, y = rng.uniform(-330, 330, 2)
        strokes += placed(shape, 90 * int(rng.integers(2)) if is_square else rng.uniform(0, 360), at=(x, y))
    return strokes


def _pads(rng: Generator) -> list[Stroke]:
    """Shapes wide enough to starve of resist, alone or among lines."""
    strokes = _tracks(rng) if rng.random() < 0.4 else []
    for _ in range(rng.integers(1, 4)):
        x, y = rng.uniform(-300, 300, 2)
        width, height = _between(rng, 130, 700), _between(rng, 150, 1400)
        moat = 2 * (_marginal(rng) if rng.random() < 0.3 else _sound(rng))
        strokes += [box(x, y, width + moat, height + moat, erases=True), box(x, y, width, height)]
    return strokes + _scatter(rng, int(rng.integers(8)))

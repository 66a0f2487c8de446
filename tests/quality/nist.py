"""The tables in data/quality/spc."""

from collections import defaultdict

HEADER_LINES = 25


def rows(data, name):
    lines = (data / "quality/spc" / name).read_text().splitlines()[HEADER_LINES:]
    return [line.split() for line in lines if line.strip()]


def line_widths(data):
    """By cassette and wafer."""
    cassettes = defaultdict(lambda: defaultdict(list))
    for cassette, wafer, _site, width, *_ in rows(data, "MONITOR-6_6_1_1.DAT"):
        cassettes[cassette][wafer].append(float(width))
    return cassettes

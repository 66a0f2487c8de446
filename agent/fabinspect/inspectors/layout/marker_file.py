"""Findings as a KLayout marker database (`.lyrdb`), which its Marker Browser lays over the layout."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

CATEGORIES = {
    "bridge": "Two shapes may join",
    "pinch": "A shape may break or vanish",
    "void": "A shape may be left unfilled",
    "unfamiliar": "Not judged: unlike anything that the model was trained on",
    "sliver": "A shape or a gap that is too fine for the model to see",
}


def lyrdb(findings: Mapping[str, Any]) -> bytes:
    cell = "".join(character for character in findings["top_cell"] if character.isprintable())
    root = _with(Element("report-database"), description=f"Imprint risk of layer {findings['layer']}")
    _with(root, **{"generator": "fabinspect", "top-cell": cell})
    categories = SubElement(root, "categories")
    for name, description in CATEGORIES.items():
        _with(SubElement(categories, "category"), name=name, description=description)
    _with(SubElement(SubElement(root, "cells"), "cell"), name=cell)
    items = SubElement(root, "items")

    def mark(category: str, box_um: Sequence[float], *notes: str) -> None:
        values = SubElement(_with(SubElement(items, "item"), category=category, cell=cell), "values")
        for value in ("box: ({},{};{},{})".format(*box_um), *(f"text: '{note}'" for note in notes)):
            _with(values, value=value)

    for hotspot in findings["hotspots"]:
        mark(
            hotspot["class"], hotspot["box_um"], "probability {probability}, from {stage}".format_map(hotspot)
        )
    for box_um in findings["unfamiliar_um"]:
        mark("unfamiliar", box_um)
    for box_um in findings["slivers_um"]:
        mark("sliver", box_um)
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))


def _with(parent: Element, **children: str) -> Element:
    for tag, text in children.items():
        SubElement(parent, tag).text = text
    return parent

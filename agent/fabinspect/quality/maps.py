"""What a wafer's map shows: each reading at its site, and each defect at its place."""

from collections import defaultdict
from typing import Any

from fabinspect.protocol.replies import Result
from fabinspect.quality.tallies import MEASURED
from fabinspect.quality.wafers import UM_PER_MM, Place, WaferLayout, flaws, offset_um


class WaferMap:
    def __init__(self, layout: WaferLayout) -> None:
        self._layout = layout
        self._pitch_mm: Place | None = None
        self._sites: list[dict[str, Any]] = []
        self._flaws: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
        self.flaw_count = 0

    def add(self, key: int, result: Result) -> None:
        origin = self._layout.origin_mm(result)
        self._pitch_mm = self._pitch_mm or self._layout.pitch_mm(result)
        measures = result.measures if result.verdict in MEASURED else {}
        self._sites.append(
            {
                "key": key,
                "id": result.id,
                "verdict": result.verdict,
                "at_mm": (result.site.x_mm, result.site.y_mm) if result.site else origin,
                "values": {name: measure.value for name, measure in measures.items()},
            }
        )
        x_mm, y_mm = origin or (0, 0)
        for flaw in flaws(result) or ():
            x_um, y_um = offset_um(flaw)
            self._flaws[flaw["class"]].append((x_mm + x_um / UM_PER_MM, y_mm + y_um / UM_PER_MM, key))
            self.flaw_count += 1

    def describe(self) -> dict[str, Any]:
        layout = self._layout.model_dump() | {"die_mm": self._pitch_mm}
        return {"layout": layout, "sites": self._sites, "defects": self._flaws}

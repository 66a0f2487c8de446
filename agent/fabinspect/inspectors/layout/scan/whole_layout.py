"""The second pass over a layout: every tile through the network, each distinct one once."""

from collections.abc import Generator
from itertools import islice

from joblib import Parallel, delayed, effective_n_jobs

from fabinspect.bundle.network import Network
from fabinspect.inspectors.layout.geometry.box import Box
from fabinspect.inspectors.layout.scan.grid import Index
from fabinspect.inspectors.layout.scan.hotspots import Fragments
from fabinspect.inspectors.layout.scan.risk_map import RiskMap
from fabinspect.inspectors.layout.scan.survey import Survey
from fabinspect.inspectors.layout.scan.tile_score import TileScore, score
from fabinspect.inspectors.layout.scan.tiling import Placed, tiles_of
from fabinspect.inspectors.layout.settings import Settings

TILES_A_WORKER, MAX_BATCH = 16, 256
MAX_FRAGMENTS = 1_000_000  # past which the layout has failed, and a longer list would only fill the memory


class Scan:
    def __init__(self, survey: Survey, network: Network, settings: Settings) -> None:
        self._survey, self._network, self._settings = survey, network, settings
        self._known: dict[bytes, TileScore] = {}
        self._fragment_count = 0
        self.tiles = 0
        self.scanned_nm2 = 0.0
        self.is_whole = False
        self.fragments: dict[Index, Fragments] = {}
        self.unfamiliar: list[Box] = []
        self.strangeness = 0.0
        self.peak, self.peak_nm = 0.0, (survey.window.left, survey.window.bottom)
        self.risk_map = RiskMap(survey.window)

    @property
    def distinct_tiles(self) -> int:
        return len(self._known)

    @property
    def has_hotspots(self) -> bool:
        return self.peak >= self._settings.hotspot_probability

    @property
    def fraction(self) -> float:
        """Of the resist's area."""
        share = min(self.scanned_nm2 / max(self._survey.resist_nm2, 1), 0.999)
        return 1.0 if self.is_whole else float(f"{share:.3g}")

    def run(self) -> Generator[None, None, None]:
        """Pause after each batch but the last."""
        survey = self._survey
        placed = (place for block in survey.blocks for place in tiles_of(survey, block))
        size = min(TILES_A_WORKER * effective_n_jobs(None), MAX_BATCH)
        batch = list(islice(placed, size))
        # The heavy calls all release the interpreter, and threads cost nothing to start.
        with Parallel(prefer="threads") as parallel:
            while batch and self._fragment_count < MAX_FRAGMENTS:
                keys = [place.tile.key for place in batch]
                new = {k: place.tile for k, place in zip(keys, batch, strict=True) if k not in self._known}
                jobs = [
                    delayed(score)(tile, self._network, self._settings, self.risk_map.pixel_cells)
                    for tile in new.values()
                ]
                self._known.update(zip(new, parallel(jobs) if jobs else (), strict=True))
                for key, place in zip(keys, batch, strict=True):
                    self._record(place, self._known[key])
                if batch := list(islice(placed, size)):
                    yield
        self.is_whole = not batch

    def _record(self, placed: Placed, scored: TileScore) -> None:
        core = self._survey.grid.tile(placed.at)
        self.tiles += 1
        self.scanned_nm2 += placed.resist_nm2
        self.strangeness = max(self.strangeness, scored.strangeness)
        if scored.unfamiliar:
            self.unfamiliar.append(scored.unfamiliar.moved(core.left, core.bottom))
        if scored.fragments:
            self.fragments[placed.at] = scored.fragments
            self._fragment_count += len(scored.fragments.table)
        if scored.peak > self.peak:
            self.peak = scored.peak
            self.peak_nm = core.left + scored.peak_nm[0], core.bottom + scored.peak_nm[1]
        self.risk_map.paint(core, scored.thumbnail)

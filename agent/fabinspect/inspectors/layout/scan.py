"""The second pass over a layout: every tile through the network, each distinct one once."""

from collections.abc import Generator
from itertools import islice

from joblib import Parallel, delayed, effective_n_jobs

from fabinspect.inspectors.layout.cutting import Cut, cut
from fabinspect.inspectors.layout.grid import Index
from fabinspect.inspectors.layout.hotspots import Fragments
from fabinspect.inspectors.layout.maps import CELL_NM
from fabinspect.inspectors.layout.overview import Overview
from fabinspect.inspectors.layout.reading import Box
from fabinspect.inspectors.layout.scoring import Scored, Scorer
from fabinspect.inspectors.layout.survey import Survey

TILES_A_WORKER, MAX_BATCH = 16, 256
MAX_FRAGMENTS = 1_000_000  # past which the layout has failed, and a longer list would only fill the memory


class Scan:
    def __init__(self, survey: Survey, scorer: Scorer) -> None:
        self._survey, self._scorer = survey, scorer
        self._known: dict[bytes, Scored] = {}
        self._fragment_count = 0
        self.tiles = 0
        self.scanned_nm2 = 0.0
        self.is_whole = False
        self.fragments: dict[Index, Fragments] = {}
        self.unfamiliar: list[Box] = []
        self.strangeness = 0.0
        self.peak, self.peak_nm = 0.0, (survey.window.left, survey.window.bottom)
        self.overview = Overview(survey.window)

    @property
    def distinct_tiles(self) -> int:
        return len(self._known)

    @property
    def has_hotspots(self) -> bool:
        return self.peak >= self._scorer.settings.hotspot_probability

    @property
    def fraction(self) -> float:
        """Of the resist's area."""
        share = min(self.scanned_nm2 / max(self._survey.resist_nm2, 1), 0.999)
        return 1.0 if self.is_whole else float(f"{share:.3g}")

    def run(self) -> Generator[None, None, None]:
        """Pause after each batch but the last."""
        survey, settings = self._survey, self._scorer.settings
        placed = (place for block in survey.blocks for place in cut(survey, block, settings))
        size = min(TILES_A_WORKER * effective_n_jobs(None), MAX_BATCH)
        batch = list(islice(placed, size))
        # The heavy calls all release the interpreter, and threads cost nothing to start.
        with Parallel(prefer="threads") as parallel:
            while batch and self._fragment_count < MAX_FRAGMENTS:
                keys = [place.tile.key for place in batch]
                new = {k: place.tile for k, place in zip(keys, batch, strict=True) if k not in self._known}
                jobs = [delayed(self._scorer)(tile, self.overview.pixel_cells) for tile in new.values()]
                self._known.update(zip(new, parallel(jobs) if jobs else (), strict=True))
                for key, place in zip(keys, batch, strict=True):
                    self._record(place, self._known[key])
                if batch := list(islice(placed, size)):
                    yield
        self.is_whole = not batch

    def _record(self, place: Cut, scored: Scored) -> None:
        core = self._survey.grid.tile(place.at)
        self.tiles += 1
        self.scanned_nm2 += place.resist_nm2
        self.strangeness = max(self.strangeness, place.strangeness)
        if place.unfamiliar:
            self.unfamiliar.append(place.unfamiliar)
        if scored.fragments:
            self.fragments[place.at] = scored.fragments
            self._fragment_count += len(scored.fragments.table)
        if scored.peak > self.peak:
            row, column = scored.peak_cell
            self.peak = scored.peak
            self.peak_nm = core.left + (column + 0.5) * CELL_NM, core.bottom + (row + 0.5) * CELL_NM
        self.overview.paint(core, scored.thumbnail)

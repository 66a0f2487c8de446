"""Which way a stage runs. The methods see every scan turned to run towards +x."""

from dataclasses import dataclass, replace

from fabinspect.arrays import Map
from fabinspect.inspectors.frames.defects import Defect
from fabinspect.inspectors.frames.verdict import Haul


@dataclass(frozen=True)
class Heading:
    along_y: bool = False
    backwards: bool = False
    frame_px: int = 0  # a frame's length along the scan

    def turned(self, images: Map) -> Map:
        images = images.swapaxes(-1, -2) if self.along_y else images
        return images[..., ::-1] if self.backwards else images

    def to_scan(self, x_px: float, y_px: float) -> tuple[float, float]:
        """Along and across the scan, from a place in the camera's first frame."""
        along_px, across_px = (y_px, x_px) if self.along_y else (x_px, y_px)
        return self._mirrored(along_px), across_px

    def to_camera(self, along_px: float, across_px: float) -> tuple[float, float]:
        along_px = self._mirrored(along_px)
        return (across_px, along_px) if self.along_y else (along_px, across_px)

    def placed(self, defect: Defect) -> Defect:
        """As the camera saw it."""
        x_px, y_px = self.to_camera(defect.x_px, defect.y_px)
        crop = None if defect.crop is None else self._turned_back(defect.crop)
        return replace(defect, x_px=x_px, y_px=y_px, crop=crop)

    def restored(self, haul: Haul) -> Haul:
        length_px, height_px = haul.evidence["size_px"]
        picture = {
            "image": self._turned_back(haul.evidence["image"]).copy(),
            "size_px": [height_px, length_px] if self.along_y else [length_px, height_px],
            "origin_px": list(self.to_camera(length_px - 1 if self.backwards else 0, 0)),
        }
        direction = ("-" if self.backwards else "+") + ("y" if self.along_y else "x")
        return replace(
            haul,
            defects=list(map(self.placed, haul.defects)),
            evidence={**haul.evidence, **picture},
            findings={**haul.findings, "direction": direction},
        )

    def _mirrored(self, along_px: float) -> float:
        return self.frame_px - 1 - along_px if self.backwards else along_px

    def _turned_back(self, images: Map) -> Map:
        images = images[..., ::-1] if self.backwards else images
        return images.swapaxes(-1, -2) if self.along_y else images

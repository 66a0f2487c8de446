"""Model bundles: ONNX, JSON and plain arrays in a folder, never a pickle."""

import os

# ONNX Runtime reports home unless this is set before its import, and only this package imports it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from fabinspect.bundle.folder import Bundle, locate, shipped_names
from fabinspect.bundle.manifest import Manifest

__all__ = ["Bundle", "Manifest", "locate", "shipped_names"]

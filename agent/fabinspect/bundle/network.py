"""One ONNX model in ONNX Runtime."""

import ctypes
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from fabinspect.errors import InputError

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
SELF_TEST_TOLERANCE = 1e-3  # of an output's largest value: float32 sums differ between processors
ERRORS_ONLY = 3


class Network:
    """Call it with its inputs in order; it returns its outputs in order."""

    def __init__(self, model: bytes, device: str = "auto") -> None:
        self._source = model, device
        options = onnxruntime.SessionOptions()
        # Lanes and workers run side by side, and the runtime's own threads spin while they wait.
        options.intra_op_num_threads = 1
        options.log_severity_level = ERRORS_ONLY
        providers: list[Any] = [CPU]
        if device != "cpu" and _cuda_is_present():
            providers.insert(0, (CUDA, {"use_tf32": 0}))  # TF32 would change the answers
        try:
            self._session = onnxruntime.InferenceSession(model, options, providers=providers)
        except Exception as error:  # the runtime's errors share no base class
            raise InputError(f"ONNX Runtime cannot load the model: {error}") from error
        # The runtime falls back to the CPU silently, so ask what it took.
        self.provider: str = self._session.get_providers()[0]
        if device == "cuda" and self.provider != CUDA:
            raise InputError(
                "CUDA was demanded, but ONNX Runtime got only the CPU: install the driver and "
                "fabinspect's `cuda` extra, or set the device to `auto`"
            )
        self.inputs: list[str] = [tensor.name for tensor in self._session.get_inputs()]
        self.outputs: list[str] = [tensor.name for tensor in self._session.get_outputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(
            self.outputs, dict(zip(self.inputs, inputs, strict=True))
        )
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        """A session cannot travel, so a worker process makes its own, once."""
        return _arrived, self._source

    def reproduces(self, reference: Mapping[str, NDArray[Any]]) -> bool:
        if not reference.keys() >= {*self.inputs, *self.outputs}:
            return False
        outputs = self(*(reference[name] for name in self.inputs))
        return all(
            np.allclose(output, reference[name], rtol=0, atol=SELF_TEST_TOLERANCE * _scale(reference[name]))
            for name, output in zip(self.outputs, outputs, strict=True)
        )


@lru_cache(maxsize=4)
def _arrived(model: bytes, device: str) -> Network:
    return Network(model, device)


def _scale(tensor: NDArray[Any]) -> float:
    return float(np.abs(tensor).max(initial=1e-3))


@cache
def _cuda_is_present() -> bool:
    """Ask the driver first: without one, the runtime prints a page of errors before it falls back."""
    if CUDA not in onnxruntime.get_available_providers():
        return False
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if driver.cuInit(0) != 0:
        return False
    onnxruntime.preload_dlls()
    return True

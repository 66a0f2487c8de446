"""Making ONNX graphs, from torch or by hand."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import onnx
import onnx.parser
from numpy.typing import NDArray

from fabinspect_training.draft import Graph

if TYPE_CHECKING:
    import torch

# Pinned, because ONNX Runtime may not load onnx's newest.
OPSET = 18
IR_VERSION = 9


def from_torch(
    module: "torch.nn.Module",
    example: Mapping[str, NDArray[Any]],
    outputs: Sequence[str],
    free_axes: Mapping[str, Sequence[int]] | None = None,
) -> Graph:
    """Trace a module on its named inputs. `free_axes` lists each tensor's axes of any length."""
    import torch  # slow to import, and graphs made by hand do without

    axes = {name: {axis: f"{name}_{axis}" for axis in free} for name, free in (free_axes or {}).items()}
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.cpu().eval(),
            tuple(torch.tensor(value) for value in example.values()),
            buffer,
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return Graph(onnx.load_from_string(buffer.getvalue()), list(example.values()))


def from_text(text: str, weights: Mapping[str, NDArray[Any]], example: Sequence[NDArray[Any]]) -> Graph:
    """A graph in ONNX's text syntax, such as `f (float[N,3] x) => (float[N,2] y) { y = MatMul(x, w) }`."""
    model = onnx.parser.parse_model(f'<ir_version: {IR_VERSION}, opset_import: ["" : {OPSET}]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, name) for name, w in weights.items())
    onnx.checker.check_model(model)
    return Graph(model, example)

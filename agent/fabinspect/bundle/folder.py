"""Opening a bundle folder and checking that it is whole."""

import hashlib
import io
import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

import fabinspect_models
from fabinspect.bundle.manifest import ARRAYS_FILE, FORMAT, MANIFEST_FILE, SELF_TEST_FILE, Manifest
from fabinspect.errors import InputError
from fabinspect.strict import Model, validate

if TYPE_CHECKING:
    from fabinspect.bundle.network import Network

Device = Literal["auto", "cpu", "cuda"]

SHIPPED = Path(fabinspect_models.__file__).parent


def shipped_names() -> list[str]:
    return sorted(manifest.parent.name for manifest in SHIPPED.glob(f"[!.]*/{MANIFEST_FILE}"))


def locate(model: str | Path, base: Path = Path()) -> Path:
    """The folder of a model given as a path from `base`, or as a shipped name."""
    if (base / model / MANIFEST_FILE).is_file():
        return (base / model).absolute()
    if str(model) in shipped_names():
        return SHIPPED / model
    if Path(model).suffix == ".toml":
        raise InputError(f"{model} is not a model: build a recipe first, with `fabinspect-train build`")
    raise InputError(
        f"{model} is neither a bundle folder with a {MANIFEST_FILE} "
        f"nor a shipped model ({', '.join(shipped_names())})"
    )


class Bundle:
    """A bundle, read whole into memory so that what was checked is what runs."""

    def __init__(self, folder: Path, device: Device = "auto") -> None:
        self.folder = folder
        self.device = device
        self.networks: dict[str, Network] = {}
        manifest = self._read(MANIFEST_FILE)
        self.manifest = self._parse(manifest)
        self.sha256 = hashlib.sha256(manifest).hexdigest()
        self.files = {MANIFEST_FILE: manifest}
        for name, expected in self.manifest.files.items():
            self.files[name] = self._read(name)
            if hashlib.sha256(self.files[name]).hexdigest() != expected:
                raise self._damaged(f"{name} does not match its hash")

    @cached_property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return self._arrays_in(ARRAYS_FILE)

    def settings(self, model: type[Model]) -> Model:
        try:
            return validate(model, self.manifest.settings)
        except InputError as error:
            raise self._damaged(f"settings.{error}") from None

    def network(self, name: str = "model") -> "Network":
        """The ONNX file of that name, loaded and held to its reference output."""
        from fabinspect.bundle.network import Network  # importing the runtime is slow

        if name not in self.networks:
            network = Network(self._file(f"{name}.onnx"), self.device)
            reference = {
                key.removeprefix(f"{name}/"): tensor
                for key, tensor in self._arrays_in(SELF_TEST_FILE).items()
            }
            if not network.reproduces(reference):
                raise self._damaged(f"{name}.onnx fails its self-test on {network.provider}")
            self.networks[name] = network
        return self.networks[name]

    @property
    def provider(self) -> str:
        return next((network.provider for network in self.networks.values()), "none")

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise self._damaged(f"{name}: {error.strerror}") from None

    def _parse(self, manifest: bytes) -> Manifest:
        try:
            fields = json.loads(manifest)
            newer = fields["format"] > FORMAT
            if not newer:
                return validate(Manifest, fields)
        except (ValueError, TypeError, KeyError, InputError) as error:
            raise self._damaged(f"{MANIFEST_FILE} is not a fabinspect manifest ({error})") from None
        raise InputError(
            f"the bundle {self.folder} has format {fields['format']}, and this fabinspect reads "
            f"up to {FORMAT}: upgrade fabinspect"
        )

    def _file(self, name: str) -> bytes:
        if name not in self.files:
            raise self._damaged(f"its manifest does not list {name}")
        return self.files[name]

    def _arrays_in(self, name: str) -> dict[str, NDArray[Any]]:
        return dict(np.load(io.BytesIO(self._file(name)), allow_pickle=False))

    def _damaged(self, problem: str) -> InputError:
        return InputError(f"the bundle {self.folder} is damaged: {problem}. Copy or build it again")

"""The agent's configuration file."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from fabinspect.bundle import locate
from fabinspect.bundle.folder import Device
from fabinspect.errors import InputError
from fabinspect.mqtt.broker import Broker
from fabinspect.protocol.topics import ToolName
from fabinspect.quality.charts.settings import ChartSettings
from fabinspect.quality.health import HealthLimits
from fabinspect.quality.holds import HoldRule
from fabinspect.quality.wafers import WaferLayout
from fabinspect.secrets import Secret, is_loopback
from fabinspect.store.retention import Retention
from fabinspect.strict import RelativePath, Strict, read_toml


class Http(Strict):
    host: str = "127.0.0.1"
    port: int = Field(8080, ge=0, le=65_535)
    token: Secret | None = None

    @model_validator(mode="after")
    def _is_guarded(self) -> Self:
        if not (is_loopback(self.host) or self.token):
            raise ValueError(f'to listen on {self.host}, beyond loopback, set token = {{ env = "NAME" }}')
        return self


class Log(Strict):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Workers(Strict):
    """The processes that run long work, such as layouts."""

    count: int = Field(2, ge=1)
    memory_gb: float = Field(8, gt=0)
    job_seconds: float = Field(3600, gt=0)


class Retraining(Strict):
    """What the retraining job builds a tool's candidate from."""

    recipe: RelativePath | None = None  # by default, that of the model in service
    data: RelativePath | None = None  # a further labels file to train on, such as the first references
    newest_wafers: int = Field(200, ge=6)
    held_out_share: float = Field(0.3, gt=0, lt=1)


class Tool(Strict):
    model: str
    stall_seconds: float = Field(120, gt=0)
    silent_seconds: float = Field(3600, gt=0, allow_inf_nan=True)
    charts: ChartSettings = ChartSettings()
    holds: HoldRule = HoldRule()
    wafer: WaferLayout = WaferLayout()
    health: HealthLimits = HealthLimits()
    retrain: Retraining | None = None


class Config(Strict):
    state_dir: RelativePath = Field(Path("state"), validate_default=True)
    device: Device = "auto"
    broker: Broker = Broker()
    http: Http = Http()
    log: Log = Log()
    retention: Retention = Retention()
    workers: Workers = Workers()
    tools: dict[ToolName, Tool] = Field(min_length=1)

    _file: Path = Path("config.toml")

    @classmethod
    def read(cls, file: Path) -> Self:
        config = read_toml(cls, file)
        config._file = file
        return config

    def tool(self, name: str) -> Tool:
        if name not in self.tools:
            raise InputError(f"{self._file} has no [tools.{name}]; its tools are {', '.join(self.tools)}")
        return self.tools[name]

    def layout(self, name: str) -> WaferLayout:
        """The journal may hold results of a tool that is no longer configured."""
        return self.tools[name].wafer if name in self.tools else WaferLayout()

    def model_folder(self, name: str) -> Path:
        model = self.tool(name).model
        try:
            return locate(model, self._file.parent)
        except InputError as error:
            raise InputError(f"{self._file}: tools.{name}.model: {error}") from None

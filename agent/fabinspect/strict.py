"""Validation of what people and tools write, with errors that name the key and what would be right."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from fabinspect.errors import InputError, located

MAX_PROBLEMS = 5
MAX_QUOTED = 60  # characters of a user's key or value that an error repeats


class Strict(BaseModel):
    """A model that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


Model = TypeVar("Model", bound=BaseModel)


def _beside_its_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


RelativePath = Annotated[Path, AfterValidator(_beside_its_file)]
"""A path in a TOML file, taken relative to that file."""


def validate(model: type[Model], data: object, folder: Path | None = None) -> Model:
    try:
        return model.model_validate(data, context=folder and {"folder": folder})
    except ValidationError as error:
        problems = [_explain(model, problem) for problem in error.errors()[:MAX_PROBLEMS]]
        raise InputError("; ".join(problems)) from None


def parse_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None


def read_toml(model: type[Model], path: Path) -> Model:
    data = parse_toml(path)
    with located(path):
        return validate(model, data, path.absolute().parent)


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    # Pydantic adds the names of union members, such as "function-plain[...]", to a location.
    key = ".".join(str(name)[:MAX_QUOTED] for name in problem["loc"] if "[" not in str(name))
    match problem["type"]:
        case "extra_forbidden":
            known = _keys_beside(model, problem["loc"])
            close = difflib.get_close_matches(str(problem["loc"][-1])[:MAX_QUOTED], known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
            return f"{key}: unknown key ({hint})"
        case "missing":
            return f"{key}: this key is required"
        case "value_error":
            message = problem["msg"].removeprefix("Value error, ")
        case _:
            given = problem["input"]
            scalar = isinstance(given, str | int | float)
            message = problem["msg"] + (f", not {given!r:.{MAX_QUOTED}}" if scalar else "")
    return f"{key}: {message}" if key else message


def _keys_beside(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    for name in location[:-1]:
        if field := model.model_fields.get(str(name)):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)

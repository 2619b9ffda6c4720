"""Typed, frozen settings, with errors that name the field, the line and the valid choices."""

import importlib
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from pe_core.errors import PeError, blaming_the_user, unknown
from pe_core.files import parse_yaml

C = TypeVar("C", bound="Config")

_AS_TYPED = {
    "tuple_type": "Input should be a list",
    "dict_type": "Input should be lines of 'key: value'",
    "model_type": "Input should be lines of 'key: value'",
    "too_long": "The limit is {max_length} entries, and there are {actual_length}",
    "invalid_key": "A number stands where a key should. Write decimals with a point, not a comma",
}
"""In place of those of Pydantic's messages that speak of Python."""


class Config(BaseModel):
    """Base of all settings. Each field is declared once, with its bounds and its description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _is_no_stray_truth(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic would read `true` as the number 1."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (kind, *get_args(kind), *map(type, get_args(kind))):
            raise ValueError(f"{str(value).lower()} is not a value for this field")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _may_be_left_empty(cls, value: Any, info: ValidationInfo) -> Any:
        """A section whose lines are all commented out reads as null."""
        default = cls.model_fields[str(info.field_name)].default
        return default if value is None and (default in ((), {}) or isinstance(default, Config)) else value

    @classmethod
    def checked(cls: type[C], data: Mapping[str, Any], origin: str = "") -> C:
        """Validate `data`, read from the file `origin` if any."""
        try:
            return cls.model_validate(dict(data), context={"origin": origin})
        except ValidationError as error:
            problems = [_explain(cls, problem, data, origin) for problem in error.errors()]
            raise PeError("\n".join(problems[:5])) from None

    def replace(self: C, **changes: Any) -> C:
        """A validated copy with some fields changed."""
        return self.checked({**self.model_dump(), **changes}) if changes else self


def positive(default: Any, description: str, most: float = 1000) -> Any:
    """A size, speed or time: large enough to divide by."""
    return Field(default, ge=1e-4, le=most, description=description)


def nonnegative(default: Any, description: str, most: float = 1000) -> Any:
    return Field(default, ge=0, le=most, description=description)


def signed(default: Any, description: str, most: float = 1e5) -> Any:
    """A reward or a coordinate."""
    return Field(default, ge=-most, le=most, description=description)


def redefault(parent: type[Config], name: str, default: Any) -> Any:
    """A parent's field, with its bounds and description, under another default."""
    field = parent.model_fields[name]
    bounds = {key: value for constraint in field.metadata for key, value in asdict(constraint).items()}
    return Field(default, description=field.description, **bounds)


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """Turn `key=value` texts into a mapping. Values are YAML."""
    changes = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise PeError(f"--set takes key=value, not '{pair}'.")
        changes[key.strip()] = parse_yaml(value, f"--set {key}")
    return changes


def import_object(spec: str) -> Any:
    """The object that `module:Name` names. The module may lie in the current folder."""
    module_name, _, name = spec.partition(":")
    if os.getcwd() not in sys.path:  # noqa: PTH109
        sys.path.append(os.getcwd())  # noqa: PTH109
    with blaming_the_user(f"Cannot import '{module_name}' for '{spec}'"):
        module = importlib.import_module(module_name)
    if not hasattr(module, name):
        raise unknown(f"name in {module_name}", name, [key for key in vars(module) if key[0].isupper()])
    return getattr(module, name)


def _explain(model: type[BaseModel], problem: Mapping[str, Any], data: Any, origin: str) -> str:
    path = problem["loc"]
    place = f"{place_of(data, path, origin)}: " if origin else ""
    if problem["type"] == "extra_forbidden":
        return f"{place}{unknown('field', str(path[-1]), _model_at(model, path[:-1]).model_fields)}"
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in _AS_TYPED:
        cause = _AS_TYPED[problem["type"]].format(**problem.get("ctx", {}))
    if not path:
        return f"{place}{cause}"
    given = (
        ""
        if problem["type"] in {"missing", "too_long", "value_error"}
        else f" (got {problem['input']!r:.60})"
    )
    return f"{place}{'.'.join(map(str, path))}: {cause}{given}"


def place_of(data: Any, path: Iterable[Any], origin: str) -> str:
    """The file `origin`, and the line of the deepest part of `path` that its parsed YAML holds."""
    line = None
    for key in path:
        positions = getattr(getattr(data, "lc", None), "data", None) or {}
        if key not in positions:
            break
        line, data = positions[key][0] + 1, data[key]
    return f"{origin}, line {line}" if line else origin


def _model_at(model: type[BaseModel], path: Iterable[Any]) -> type[BaseModel]:
    """The settings class that `path` leads to, through lists, mappings and optional fields."""
    for key in path:
        pending = [model.model_fields[key].annotation] if key in model.model_fields else []
        while pending:
            kind = pending.pop()
            pending.extend(get_args(kind))
            if not get_args(kind) and isinstance(kind, type) and issubclass(kind, BaseModel):
                model = kind
    return model

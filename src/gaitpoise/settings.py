"""Typed settings, layered as defaults, then a YAML file or preset, then flags."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gaitpoise.errors import GaitpoiseError

PRESETS = Path(__file__).parent / "configs"

DeviceName = Literal["auto", "cpu", "cuda", "mps"]


class Settings(BaseModel):
    """Base of all settings: immutable, and strict about unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset_folder: ClassVar[str] = ""
    """The folder under `configs/` that holds this class's presets."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                nearest = get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest[0]}'?")
        return values

    @classmethod
    def load(cls, config: str | Path | None = None, **overrides: Any) -> Self:
        """Read `config`, a YAML file or a preset's name, under `overrides`. Overrides that are None are left out."""
        values = {} if config is None else _read_yaml(cls._locate(config))
        try:
            return cls.model_validate(_merge(values, overrides))
        except ValidationError as error:
            where = f" (from {config} and the flags)" if config else ""
            raise GaitpoiseError(f"Invalid settings{where}: {'; '.join(map(_fault, error.errors()))}") from None

    @classmethod
    def _locate(cls, config: str | Path) -> Path:
        if Path(config).is_file():
            return Path(config)
        presets = {path.stem: path for path in sorted((PRESETS / cls.preset_folder).glob("*.yaml"))}
        if str(config) in presets:
            return presets[str(config)]
        hint = f" The presets are: {', '.join(presets)}." if presets else ""
        raise GaitpoiseError(f"Settings file {config} does not exist.{hint}")


def _fault(details: Mapping[str, Any]) -> str:
    message = details["msg"].removeprefix("Value error, ")
    if message.startswith("Input should"):
        message += f", not {details['input']!r}"
    return ": ".join(filter(None, [".".join(map(str, details["loc"])), message]))


class _Loader(yaml.SafeLoader):
    """PyYAML would silently drop the first of two equal keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.YAMLError(f"'{key.value}' is given a second time in line {key.start_mark.line + 1}")
        return super().construct_mapping(node, deep)


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise GaitpoiseError(f"{path} is not valid YAML: {error}") from None
    if values is not None and not isinstance(values, dict):
        raise GaitpoiseError(f"{path} must hold 'key: value' lines.")
    return values or {}


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in overrides.items():
        if isinstance(value, Mapping):
            below = merged.get(key) or {}
            merged[key] = _merge(below, value) if isinstance(below, Mapping) else below
        elif value is not None:
            merged[key] = value
    return merged

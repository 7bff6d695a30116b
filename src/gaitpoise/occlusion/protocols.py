"""Which occlusions an evaluation applies. Presets are in `configs/protocols/occlusion`."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import Field, model_validator

from gaitpoise.settings import Settings

OnJoint = Literal["erase", "object"]
Large = Literal["legs", "pole", "large-object", "person"]


class Occlusion(NamedTuple):
    occluder: str
    duration: int
    """The percentage of a walk's frames, in one run."""
    severity: int | None
    """A patch's half-side in a 256-pixel crop of the person. Large occluders have none."""

    def __str__(self) -> str:
        severity = f", severity {self.severity}" if self.severity else ""
        return f"{self.occluder}, {self.duration}%{severity}" if self.duration else "clean"

    def frames(self, count: int, position: float) -> slice:
        """The run among `count` frames, `position` of 0..1 along them. Longer runs there contain shorter ones."""
        length = max(1, round(count * self.duration / 100))
        start = int(position * (count - length + 1))
        return slice(start, start + length)

    def longest_among(self, others: Sequence["Occlusion"]) -> "Occlusion":
        """The occlusion whose frames include all of this one's."""
        return max(
            (other for other in others if other._replace(duration=self.duration) == self), key=lambda o: o.duration
        )


CLEAN = Occlusion("none", 0, 0)


class Series(Settings):
    """One table of a report: every combination of these."""

    occluders: tuple[OnJoint | Large, ...] = Field(min_length=1)
    durations: tuple[Annotated[int, Field(gt=0, le=100)], ...] = Field(min_length=1)
    severities: tuple[Annotated[int, Field(gt=0, le=128)], ...] = ()

    @model_validator(mode="after")
    def _needs_severities(self) -> Self:
        if set(self.occluders) & set(get_args(OnJoint)) and not self.severities:
            raise ValueError("erase and object need severities")
        return self

    def occlusions(self) -> list[Occlusion]:
        return [
            Occlusion(occluder, duration, severity)
            for occluder, duration in product(self.occluders, self.durations)
            for severity in (self.severities if occluder in get_args(OnJoint) else (None,))
        ]


class OcclusionProtocol(Settings):
    preset_folder = "protocols/occlusion"

    series: dict[str, Series] = {}
    gallery: bool = False
    """Whether the gallery is occluded like the probes."""

    def occlusions(self) -> list[Occlusion]:
        """Each once, the clean row first."""
        return list(dict.fromkeys([CLEAN, *(each for series in self.series.values() for each in series.occlusions())]))

    def using(self, on_joint: OnJoint) -> Self:
        """With this in place of whatever is put on joints."""
        series = {}
        for name, old in self.series.items():
            occluders = dict.fromkeys(on_joint if kind in get_args(OnJoint) else kind for kind in old.occluders)
            series[name] = old.model_copy(update={"occluders": tuple(occluders)})
        return self.model_copy(update={"series": series})

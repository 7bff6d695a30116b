"""A data set as a list of labelled walks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gaitpoise.gait.protocol import Protocol

Role = Literal["gallery", "probe", "train"]
ALL = "all"
"""The condition of probes that state none."""
GIVEN = "given"
"""What reports call silhouettes or embeddings that were made elsewhere."""
MOST_FRAMES = 720
"""As in OpenGait, only a walk's first frames are used."""


@dataclass(frozen=True)
class Walk:
    name: str
    """The same wherever the data set is kept, since it seeds the occluders."""
    subject: str
    role: Role
    condition: str = ALL
    view: str = ""
    path: Path = Path()
    stored: bool = False
    """Whether `path` holds ready silhouettes, not footage."""
    boxes: Path | None = None
    """A MOTChallenge file to use in place of detection and tracking."""
    track: int | None = None
    """The subject's track id, where the usual rule would pick someone else."""


@dataclass(frozen=True)
class Dataset:
    name: str
    walks: Sequence[Walk]
    protocol: Protocol
    notes: Sequence[str] = ()
    """What is missing or doubtful."""
    synthetic: bool = False

    def having(self, *roles: Role) -> list[Walk]:
        return [walk for walk in self.walks if walk.role in roles]


def some_of(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")

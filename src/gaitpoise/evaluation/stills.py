"""What `evaluate masks` and `evaluate pose` share: both put the people of a labelled set behind occluders."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from gaitpoise.settings import DeviceName, Settings

_SEEN = "The shipped occluders are used in training, so occluded figures flatter. Name others with --occluders."


class StillsSettings(Settings):
    occluders: tuple[Path, ...] = ()
    """Objects that the models were not trained on. By default the shipped ones, which the shipped model was."""
    last: PositiveInt | None = None
    """Use only so many pictures from the end of the set, for a set whose first part was trained on."""
    most_pictures: PositiveInt = 1000
    """A larger set is sampled evenly."""
    draws: PositiveInt = 1
    """How many times each person is occluded anew."""
    seed: NonNegativeInt = 0
    device: DeviceName = "auto"

    def facts(self) -> dict[str, str]:
        objects = ", ".join(map(str, self.occluders)) or "shipped"
        return {"Occluders": objects, "Draws": f"{self.draws}, from seed {self.seed}"}

    def warnings(self, unreadable: Sequence[Exception]) -> list[str]:
        return [*(f"Left out: {error}" for error in unreadable), *([] if self.occluders else [_SEEN])]

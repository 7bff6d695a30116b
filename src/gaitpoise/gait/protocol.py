"""Who is matched against whom. Presets are in `configs/protocols`."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from gaitpoise.settings import Settings


class Protocol(Settings):
    preset_folder = "protocols"

    name: str = "custom"
    matching: Literal["pooled", "cross-view", "mixed-views"] = "pooled"
    """`pooled` searches the whole gallery. `cross-view` searches each other view's gallery alone, and averages over
    pairs of views. `mixed-views` searches the whole gallery less the subject's own walks in the probe's view, and
    averages over probe views."""
    unmated: Literal["miss", "ignore"] = "ignore"
    """What a probe counts as if its subject is not in the gallery."""
    gallery: tuple[str, ...] = ()
    """Sequence types, for data sets that do not state roles."""
    probes: dict[str, tuple[str, ...]] = {}
    """The sequence types of each condition."""
    train_subjects: NonNegativeInt = 0
    """For data sets that do not state a split: so many subjects, the first in order, are for training."""
    test_subjects: PositiveInt | None = None
    """The number that should be left. Another number is reported."""
    numbered: bool = False
    """The subjects are called 001, 002 and so on, so that absent ones keep their place in the split."""
    ranks: tuple[PositiveInt, ...] = (1, 3, 5, 10, 20)

    def role(self, sequence_type: str) -> tuple[Literal["gallery", "probe"], str] | None:
        """The role and condition of a sequence type, if it takes part."""
        wanted = sequence_type.casefold()
        for condition, types in self.probes.items():
            if wanted in map(str.casefold, types):
                return "probe", condition
        return ("gallery", "") if wanted in map(str.casefold, self.gallery) else None

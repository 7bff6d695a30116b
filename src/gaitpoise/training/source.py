"""`gaitpoise train source`: supervised training of the person network."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn

from gaitpoise.device import choose_device
from gaitpoise.errors import GaitpoiseError
from gaitpoise.models.factory import create_network, load_network
from gaitpoise.models.folder import save_model
from gaitpoise.models.settings import NetworkSettings
from gaitpoise.settings import Settings
from gaitpoise.training.labelled import LabelledSets, SetSettings
from gaitpoise.training.loop import Outcome, Step, Task, fit
from gaitpoise.training.losses import supervised_losses
from gaitpoise.training.settings import NO_BEARING, LoopSettings, LossSettings, ViewSettings


class SourceSettings(Settings):
    preset_folder = "source"

    sets: tuple[SetSettings, ...] = ()
    start: Literal["shipped", "imagenet", "random"] | Path = "shipped"
    """The weights to start from. `imagenet` and `random` build `network` anew; a model keeps its own shape."""
    network: NetworkSettings = NetworkSettings()
    occluders: tuple[Path, ...] = ()
    """Folders of transparent pictures, or COCO files. By default the shipped objects."""
    backgrounds: Path | None = None
    """A folder of pictures without people."""
    views: ViewSettings = ViewSettings()
    losses: LossSettings = LossSettings()
    loop: LoopSettings = LoopSettings()


class SourceTask(Task):
    def __init__(self, sets: LabelledSets, size: tuple[int, int], settings: SourceSettings) -> None:
        self.sets, self.size, self.settings = sets, size, settings
        self.validation = sets.validation(size)

    def losses(self, step: Step) -> dict[str, Tensor]:
        views = self.sets.draw(self.settings.loop.batch_size, self.size, self.settings.views, step.rng)
        return supervised_losses(step.network(views.images, views.boxes), views, self.settings.losses)

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self.validation(network)


def train_source(output: str | Path, settings: SourceSettings) -> Outcome:
    """Train on `settings.sets` and save a model in `output`. The same call again carries on where it stopped."""
    started, output = time.monotonic(), Path(output)
    if not settings.sets:
        raise GaitpoiseError("Name at least one labelled set, as an argument or under 'sets' in the settings.")
    device = choose_device(settings.loop.device)
    torch.manual_seed(settings.loop.seed)
    if settings.start in ("imagenet", "random"):
        network = create_network(settings.network, pretrained=settings.start == "imagenet")
    elif "network" in settings.model_fields_set:
        raise GaitpoiseError("A trained model keeps its own shape. To build 'network' anew, add --start imagenet.")
    else:
        network = load_network(None if settings.start == "shipped" else Path(settings.start))
    sets = LabelledSets(settings.sets, settings.occluders, settings.backgrounds, device)
    recipe = settings.model_dump(mode="json", exclude=NO_BEARING)
    task = SourceTask(sets, network.settings.size, settings)
    identity = json.dumps([recipe, sets.record])
    outcome = fit(network, task, settings.loop, output / "training", identity, time.monotonic() - started)
    kept = settings.model_dump(mode="json", include={"views", "losses", "loop"})
    origin = {"trained_by": "source", "sets": sets.record, "settings": kept, **asdict(outcome)}
    save_model(output, "person", network, network.settings, origin)
    return outcome

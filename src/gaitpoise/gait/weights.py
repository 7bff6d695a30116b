"""GaitBase weights from a model folder or an OpenGait checkpoint, with what is known of their training."""

import pickle
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import sha256
from gaitpoise.gait.network import GaitBase
from gaitpoise.gait.sequences import some_of
from gaitpoise.gait.settings import GaitNetworkSettings
from gaitpoise.models.folder import CONFIG, SHIPPED, WEIGHTS, load_weights, read_config
from gaitpoise.models.runtime import digest

SHIPPED_GAIT = SHIPPED / "gait"
_OUR_PREFIXES = {
    "Backbone.forward_block.conv1.conv.": "base.backbone.conv1.",
    "Backbone.forward_block.": "base.backbone.",
    "FCs.fc_bin": "base.projection",
    "BNNecks.fc_bin": "subjects",
    "BNNecks.bn1d.": "neck.",
}


@dataclass(frozen=True)
class GaitWeights:
    network: GaitBase
    sha256: str
    description: str
    subjects: frozenset[str] | None
    """The ids that they were trained on. None where that is not recorded."""

    def exposure(self, tested: Collection[str]) -> str:
        """Whether they saw the test subjects."""
        if self.subjects is None:
            return "unknown: the checkpoint does not record its training subjects"
        if seen := self.subjects.intersection(tested):
            return f"yes, unless the ids belong to other people: they were trained on {some_of(sorted(seen))}"
        return "no"


def load_gait_weights(path: Path | None = None) -> GaitWeights:
    """By default the shipped ones."""
    if path is not None and path.name not in (CONFIG, WEIGHTS) and not path.is_dir():
        return _from_checkpoint(path)
    folder = SHIPPED_GAIT if path is None else path if path.is_dir() else path.parent
    config = read_config(folder, "gait")
    network = GaitBase(GaitNetworkSettings.load(**config["network"]))
    load_weights(folder, network)
    subjects, identity = config["subjects"], digest([folder / CONFIG, folder / WEIGHTS])
    if path is None:
        return GaitWeights(
            network.eval(), identity, "shipped small GaitBase, trained only on synthetic walkers", frozenset()
        )
    count = "" if subjects is None else f"{len(subjects)} subjects of "
    description = f"GaitBase '{folder.resolve().name}', trained on {count}{config['data']}"
    return GaitWeights(network.eval(), identity, description, None if subjects is None else frozenset(subjects))


def from_opengait(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """OpenGait's tensors under the names that `GaitClassifier` has for them."""
    prefixes = re.compile(f"^(?:module\\.)?({'|'.join(map(re.escape, _OUR_PREFIXES))})")
    return {prefixes.sub(lambda match: _OUR_PREFIXES[match[1]], name): tensor for name, tensor in tensors.items()}


def _from_checkpoint(path: Path) -> GaitWeights:
    expected = "Expected an OpenGait GaitBase checkpoint (.pt), or a folder from 'gaitpoise train gait'."
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, ValueError):
        fault = "is damaged, or holds more than tensors; nothing in it was run"
        raise GaitpoiseError(f"{path} {fault}. {expected}") from None
    given = content.get("model", content) if isinstance(content, dict) else content
    if not isinstance(given, dict):
        raise GaitpoiseError(f"{path} holds a {type(given).__name__}, not named tensors. {expected}")
    try:
        tensors = from_opengait(given)
        for_training = ("subjects", "neck.", "BNNecks.")
        state = {name.removeprefix("base."): tensors[name] for name in tensors if not name.startswith(for_training)}
        stages = [[name for name in state if re.fullmatch(rf"backbone.layer{n}.\d+.bn1.bias", name)] for n in "1234"]
        parts, _, embedding = state["projection"].shape
        channels, blocks = [len(state[names[0]]) for names in stages], list(map(len, stages))
        network = GaitBase(GaitNetworkSettings.load(channels=channels, blocks=blocks, parts=parts, embedding=embedding))
        network.load_state_dict(state)
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RuntimeError, GaitpoiseError):
        found = some_of(list(dict.fromkeys(str(name).split(".")[0] for name in given)), 5)
        raise GaitpoiseError(f"{path} is for another architecture, with the parts: {found}. {expected}") from None
    classes = f", trained on {tensors['subjects'].shape[-1]} subjects" if "subjects" in tensors else ""
    return GaitWeights(network.eval(), sha256(path), f"OpenGait checkpoint {path.name}{classes}", None)

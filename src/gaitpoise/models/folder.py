"""A model on disk: a folder with `config.json` and fp16 `model.safetensors`. Loading one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaitpoise.errors import GaitpoiseError
from gaitpoise.files import atomic
from gaitpoise.models.runtime import digest
from gaitpoise.settings import Settings

if TYPE_CHECKING:
    from torch import nn

FORMAT_VERSION = 1
CONFIG, WEIGHTS = "config.json", "model.safetensors"
SHIPPED = Path(__file__).parents[1] / "weights"
SHIPPED_PERSON = SHIPPED / "person"
SHIPPED_POSE2SIL = SHIPPED / "pose2sil"
BASELINE = "baseline"


def save_model(folder: Path, kind: str, network: "nn.Module", settings: Settings, origin: Mapping[str, Any]) -> None:
    """`settings` rebuild the network; `origin` says how it was trained."""
    from safetensors.torch import save

    limit = 65504  # A larger batch-norm variance would turn into infinity in fp16.
    tensors = {
        name: (tensor.clamp(-limit, limit).half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    config = {"format_version": FORMAT_VERSION, "kind": kind, "network": settings.model_dump(mode="json"), **origin}
    with atomic(folder / CONFIG) as config_file, atomic(folder / WEIGHTS) as weights_file:
        weights_file.write_bytes(save(tensors))
        config_file.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
        (folder / CONFIG).unlink(missing_ok=True)  # Or a kill between the two renames would pair it with new weights.


def read_config(folder: Path, kind: str) -> dict[str, Any]:
    """The folder's description, once it is known to hold a model of this kind."""
    if not ((folder / CONFIG).is_file() and (folder / WEIGHTS).is_file()):
        raise GaitpoiseError(f"{folder} is not a model: expected a folder with {CONFIG} and {WEIGHTS}.")
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        newer, found = config["format_version"] > FORMAT_VERSION, config["kind"]
    except (ValueError, KeyError, TypeError):
        raise GaitpoiseError(f"{folder / CONFIG} does not describe a gaitpoise model.") from None
    if newer:
        raise GaitpoiseError(f"{folder} was saved by a newer gaitpoise, in format {config['format_version']}. Upgrade.")
    if not isinstance(config.get("network"), dict):
        raise GaitpoiseError(f"{folder / CONFIG} does not describe a network.")
    if found != kind:
        raise GaitpoiseError(f"{folder} holds a {found} model, but a {kind} model is expected.")
    return config


def model_hash(folder: Path, kind: str) -> str:
    read_config(folder, kind)
    return digest([folder / CONFIG, folder / WEIGHTS])


def baseline_of(folder: Path | None) -> Path:
    """The frozen network that a fusion model was trained from and is compared with. Any other model is its own."""
    folder = folder or SHIPPED_PERSON
    return folder / BASELINE if read_config(folder, "person").get("has_baseline") else folder


def load_weights(folder: Path, network: "nn.Module") -> None:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        network.load_state_dict(load_file(folder / WEIGHTS))
    except SafetensorError as error:
        raise GaitpoiseError(f"{folder / WEIGHTS} is damaged: {error}") from None
    except RuntimeError:
        raise GaitpoiseError(f"{folder / WEIGHTS} is for another architecture than {CONFIG} describes.") from None

"""The one way to make or load a person network."""

from pathlib import Path

from gaitpoise.models.deeplab import DeepLabNetwork
from gaitpoise.models.folder import SHIPPED_PERSON, load_weights, read_config
from gaitpoise.models.person import PersonNetwork
from gaitpoise.models.settings import NetworkSettings
from gaitpoise.models.simple_baseline import SimpleBaseline

Network = PersonNetwork | DeepLabNetwork | SimpleBaseline
_ARCHITECTURES: dict[str, type[Network]] = {
    "attention": PersonNetwork,
    "deeplabv3": DeepLabNetwork,
    "simple-baseline": SimpleBaseline,
}


def create_network(settings: NetworkSettings, pretrained: bool = False) -> Network:
    """An untrained network. With `pretrained`, its encoder's weights are fetched from the Hugging Face hub."""
    return _ARCHITECTURES[settings.architecture](settings, pretrained)


def load_network(folder: Path | None = None) -> Network:
    """The model in `folder`, or the shipped one: float32, on the CPU, in evaluation mode. Nothing is downloaded."""
    folder = folder or SHIPPED_PERSON
    network = create_network(NetworkSettings.load(**read_config(folder, "person")["network"]))
    load_weights(folder, network)
    return network.eval()

"""How a gait data set is read and turned into silhouettes."""

from pathlib import Path

from pydantic import NonNegativeInt

from gaitpoise.extraction.settings import ExtractSettings
from gaitpoise.gait.datasets import open_dataset
from gaitpoise.gait.sequences import Dataset
from gaitpoise.occlusion.protocols import OcclusionProtocol, OnJoint
from gaitpoise.settings import Settings


class SweepSettings(Settings):
    protocol: str | None = None
    """A preset or YAML file. By default `casia-b` for folders, and `open` for manifests and lists of probes."""
    partition: Path | None = None
    """OpenGait's JSON split. By default a `partition.json` in the folder, and failing that the protocol's split."""
    tracks: Path | None = None
    """A folder with a MOTChallenge file for each video, to use in place of detection and tracking."""
    occlusion: str | None = None
    """A preset or YAML file."""
    occluder: OnJoint | None = None
    """What is put on joints, in place of what `occlusion` names."""
    occluders: tuple[Path, ...] = ()
    """Folders of transparent pictures, or COCO files. By default the shipped objects."""
    seed: NonNegativeInt = 0
    cache: Path | None = None
    """Where finished work is kept. By default in the output folder; reports can share one."""
    extract: ExtractSettings = ExtractSettings()

    def dataset(self, path: Path) -> Dataset:
        return open_dataset(path, self.protocol, self.partition, self.tracks)

    def occlusions(self, default: str) -> OcclusionProtocol:
        protocol = OcclusionProtocol.load(self.occlusion or default)
        return protocol.using(self.occluder) if self.occluder else protocol

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from gaitpoise.cli.main import main


@pytest.fixture(scope="session")
def shared():
    """The folder of real footage and reference outputs. CI must have it; elsewhere its tests are skipped."""
    folder = Path(os.environ.get("GAITPOISE_TEST_DATA", Path(__file__).parents[2] / "shared")).resolve()
    if not (folder / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no test data in {folder}; set GAITPOISE_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs `gaitpoise ARGUMENTS...`, checks the exit status, and returns all that it printed."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def walk(shared, tmp_path_factory):
    """Ten frames of one walker: RGB `images`, a `video` and a `folder` of them, and boxes as `tracks`."""
    from gaitpoise.files import write_image
    from gaitpoise.video.reader import Footage
    from gaitpoise.video.writer import write_video

    root = tmp_path_factory.mktemp("walk")
    images = [frame.image for frame in Footage(shared / "data/weizmann/walk/ido_walk.avi")][14:24]
    write_video(root / "walk.mp4", images, 25)
    for number, image in enumerate(images, 1):
        write_image(root / "frames" / f"{number}.png", image)
    (root / "boxes.txt").write_text("".join(f"{n},7,{38 + 2 * n},40,36,76,1,-1,-1,-1\n" for n in range(1, 11)))
    return SimpleNamespace(images=images, video=root / "walk.mp4", folder=root / "frames", tracks=root / "boxes.txt")


@pytest.fixture(scope="session")
def small(shared, tmp_path_factory):
    """A tiny untrained `model`, and saved crops of LSP `people` with their joints."""
    import torch

    from gaitpoise.datasets.crops import read_crops
    from gaitpoise.models.factory import create_network
    from gaitpoise.models.folder import save_model
    from gaitpoise.models.settings import NetworkSettings

    root = tmp_path_factory.mktemp("small")
    torch.manual_seed(0)
    shape = NetworkSettings(encoder="mobilenetv3_small_050", size=(64, 32), widths=(32, 16, 16), depth=1)
    save_model(root / "model", "person", create_network(shape), shape, {})
    read_crops(shared / "data/lsp", most=60).save(root / "people.safetensors")
    return SimpleNamespace(model=root / "model", people=root / "people.safetensors")


@pytest.fixture(scope="session", autouse=True)
def no_helpers_by_chance():
    """Whether helper processes start depends on the clock. A test that wants them sets this delay to 0."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gaitpoise.parallel.jobs.ALONE_S", 3600)
        yield

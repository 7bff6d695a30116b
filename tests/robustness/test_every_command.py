"""What must hold for all commands. A new command fails here until it has an entry in the `commands` fixture."""

from contextlib import contextmanager

import click
import pytest
import torch

from gaitpoise.cli.main import main
from gaitpoise.files import is_hidden
from gaitpoise.models import sam
from gaitpoise.models.hub import fetch_transformers


def leaves(group, *path):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from (
            leaves(command, *path, name) if isinstance(command, click.Group) else [(" ".join((*path, name)), command)]
        )


COMMANDS = {name: command for name, command in leaves(main) if name != "synth body"}  # That one takes minutes.
ON_A_DEVICE = [name for name, command in COMMANDS.items() if any(each.name == "device" for each in command.params)]


@contextmanager
def full_disk():
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files(folder):
    """All but the hidden ones, and the curves of training, which are a log."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix() for path in found if not is_hidden(path) and "curves" not in path.parts}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_leaves_nothing_half_done_and_a_rerun_finishes_offline(
    cli, commands, offline, tmp_path, monkeypatch, name
):
    (here := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(here)
    out, mine = tmp_path / "étude 步 [red]", set()
    if not name.startswith(("synth", "label")):
        out.mkdir()
        (out / "notes.txt").write_text("mine", "utf-8")
        mine = {f"{out.name}/notes.txt"}
    command = (*name.split(), *commands[name], "-o", out)
    if name == "label":
        fetch_transformers(sam.DEFAULT)
    with full_disk():
        printed = cli(*command, status=1)
    assert "no room for the output" in printed and "Traceback" not in printed
    assert files(tmp_path) == mine

    with offline() as attempts:
        cli(*command)
    assert attempts == []
    assert files(tmp_path) > mine and not list(tmp_path.rglob(".partial*")) and not list(here.iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("name", ON_A_DEVICE)
def test_a_gpu_that_is_not_there_is_one_message(cli, commands, tmp_path, name):
    printed = cli(*name.split(), *commands[name], "-o", tmp_path / "out", "--device", "cuda", status=1)
    assert printed.strip().splitlines()[-1].endswith("no cuda device here. Use --device cpu, or --device auto.")
    assert not files(tmp_path)


@pytest.mark.parametrize("name", ["train fusion", "train pose2sil"])
def test_training_does_not_overwrite_the_users_config_file(cli, commands, tmp_path, name):
    (tmp_path / "config.json").write_text("mine", "utf-8")
    assert "Choose another" in cli(*name.split(), *commands[name], "-o", tmp_path, status=1)
    assert (tmp_path / "config.json").read_text("utf-8") == "mine"

"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import gaitpoise
from gaitpoise.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


def command_lines(page):
    lines = "".join(blocks(page, "")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("gaitpoise ")]


@pytest.fixture
def desk(walk, given, detector, tmp_path, monkeypatch):
    """A working directory with small stand-ins for the files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name in ("walk.mp4", "recordings/day1/walk.mp4", "more/walk.avi", "CASIA-B/video/001-nm-01-090.avi"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(walk.video, name)
    shutil.copytree(walk.folder, "MOT16-09/img1")
    shutil.copytree(given.stills, "my_set")
    Path("MOT16-09/gt").mkdir()
    for name in ("boxes.txt", "MOT16-09/gt/gt.txt"):
        Path(name).write_text(walk.tracks.read_text("utf-8").replace(",7,", ",1,"), "utf-8")
    shutil.copy(detector, tmp_path)
    # The default detector, which is slow, has tests of its own.
    load = gaitpoise.ExtractSettings.load
    quick = staticmethod(lambda *config, **flags: load(*config, **flags | {"detector": detector}))
    monkeypatch.setattr(gaitpoise.ExtractSettings, "load", quick)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(desk, page):
    code = "\n".join(blocks(page, "python"))
    if "extract(" not in code and '"out' in code:
        gaitpoise.extract("walk.mp4", "out", tracks="boxes.txt")
    exec(re.sub(r'"minutes": \d+', '"steps": 1, "batch_size": 2, "validations": 1', code), {})


@pytest.mark.parametrize("page", ["README", "extracting", "opengait", "formats"])
def test_the_commands_that_extract_and_export_run(cli, desk, page):
    lines = [line for line in command_lines(page) if line[0] in ("extract", "export") and "--ray" not in line]
    if lines[0][0] == "export":
        gaitpoise.extract("walk.mp4", "out", tracks="boxes.txt")
    for line in lines:
        cli(*line)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_line_has_real_options_and_choices(page):
    for line in command_lines(page):
        command, words = main, [word.strip("[].") or word for word in line]
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        options = {name: each for each in command.params for name in (*each.opts, *each.secondary_opts)}
        for word, value in zip(words, [*words[1:], None], strict=True) if words else ():
            if re.match(r"--?[a-z]", word) and isinstance(choice := options[word].type, click.Choice):
                assert set(value.split("|")) <= set(choice.choices), line


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], file

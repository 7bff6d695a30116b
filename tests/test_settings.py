import pytest

from gaitpoise import GaitpoiseError
from gaitpoise.settings import PRESETS
from gaitpoise.training.source import SourceSettings


def test_flags_override_the_file_which_overrides_the_defaults(tmp_path):
    (tmp_path / "a.yaml").write_text("loop: {steps: 7, seed: 3}", encoding="utf-8-sig")
    loop = SourceSettings.load(tmp_path / "a.yaml", loop={"seed": 4, "steps": None}).loop
    assert (loop.steps, loop.seed, loop.batch_size) == (7, 4, SourceSettings().loop.batch_size)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("loop: {stpes: 7}", "loop: unknown key 'stpes'; did you mean 'steps'"),
        ("loop: {steps: -1}", "loop.steps: Input should be greater than 0, not -1"),
        ("loop: {steps: 7}\nloop: {seed: 1}", "'loop' is given a second time in line 2"),
        ("loop: [", "not valid YAML"),
        ("- 1", "key: value"),
        ("start: !!python/object/apply:print [1]", "not valid YAML"),
    ],
)
def test_a_faulty_file_is_explained(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(GaitpoiseError, match=message):
        SourceSettings.load(tmp_path / "a.yaml")


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(GaitpoiseError, match=r"presets are: .*teacher"):
        SourceSettings.load("teachre")


@pytest.mark.parametrize("preset", [path.stem for path in (PRESETS / "source").glob("*.yaml")])
def test_presets_load(preset):
    assert SourceSettings.load(preset) != SourceSettings()

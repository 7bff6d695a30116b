import json
import subprocess
import sys
import zipfile
from pathlib import Path

import gaitpoise
from gaitpoise.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_weights_assets_and_presets(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    sources = (path for path in (ROOT / "src/gaitpoise").rglob("*") if path.is_file() and path.name[0] != ".")
    assert names >= {path.relative_to(ROOT / "src").as_posix() for path in sources if path.suffix != ".pyc"}
    assert names >= {
        f"gaitpoise/{name}"
        for name in ("weights/person/model.safetensors", "assets/demo.mp4", "py.typed", "__init__.pyi")
    }
    assert any(name.startswith("gaitpoise/configs/") for name in names)
    assert {name.split("/")[0] for name in names} == {"gaitpoise"}


def test_public_names_load():
    assert [getattr(gaitpoise, name).__name__ for name in gaitpoise.__all__] == gaitpoise.__all__


def test_help_loads_no_heavy_library():
    script = "import sys; from gaitpoise.cli.main import main; main(['--help'], standalone_mode=False); "
    script += "sys.exit(' '.join({'torch', 'cv2', 'av', 'numpy'} & set(sys.modules)) or 0)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert all(command in printed for command in COMMANDS)


def test_the_demo_tracks_and_draws_the_shipped_clip(cli, tmp_path):
    assert "preview.mp4" in cli("demo", "-o", tmp_path)
    [result] = gaitpoise.load_results(tmp_path)
    assert max(track.rows for track in result.record.tracks) > result.record.frames / 2
    assert len(list(result.folder.glob("*.jpg"))) == len(result.record.tracks)


def test_the_benchmark_reports_rate_stages_and_memory_beside_a_peer(walk, tmp_path):
    peer = f'"{Path(sys.executable).as_posix()}" -c "import sys; open(sys.argv[1])" {{}}'
    arguments = [walk.video, "--peer", peer, "--json", tmp_path / "figures.json", "--", "--tracks", walk.tracks]
    printed = subprocess.check_output([sys.executable, ROOT / "benchmarks/speed.py", *arguments], text=True)
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert "frames/s" in printed and (figures["frames"], figures["silhouettes"]) == (10, 10)
    assert figures["gaitpoise"]["peak_memory_mib"] > max(figures["peer"]["peak_memory_mib"], 50)
    assert {"decode", "network", "store", "start-up"} <= set(figures["stages_s"])

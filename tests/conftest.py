import os
from pathlib import Path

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

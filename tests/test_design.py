"""Rules about the source itself."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/gaitpoise"
POSIX_ONLY = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "fork", "getuid", "killpg", "mkfifo", "setsid"}
POSIX_ONLY |= {"sched_getaffinity", "alarm", "SIGKILL", "SIGHUP", "SIGALRM", "SIGUSR1", "preexec_fn", "AF_UNIX"}


@pytest.fixture(scope="module")
def nodes():
    """Every syntax node of the package, with its file."""
    return [
        (path.relative_to(PACKAGE), node)
        for path in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
    ]


def imported(node):
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def test_imports_run_down_the_manuals_table_and_never_in_a_circle(nodes):
    table = (ROOT / "docs/contributing.md").read_text("utf-8").partition("## Layout")[2].partition("\n## ")[0]
    rows = re.findall(r"^\|.*?\|(.*?)\|", table, re.MULTILINE)
    depth = {name: row for row, cell in enumerate(rows) for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)}
    uses = defaultdict(set)
    for path, node in nodes:
        part = path.parts[0].removesuffix(".py")
        for used in (name.split(".")[1] for name in imported(node) if name.startswith("gaitpoise.")):
            if used != part and "__" not in part + used:
                assert depth[used] >= depth[part], f"{path} imports {used}"
                uses[part].add(used)
    assert len(list(TopologicalSorter(uses).static_order())) > 20


def test_nothing_needs_posix(nodes):
    for path, node in nodes:
        names = [part for name in imported(node) for part in name.split(".")]
        names += [getattr(node, field, None) for field in ("attr", "arg")]
        assert not POSIX_ONLY.intersection(names), f"{path}, line {node.lineno}"


def test_text_files_state_their_encoding(nodes):
    """Windows would otherwise use its code page."""
    for path, node in nodes:
        if isinstance(node, ast.Call) and re.search(r"(^|\.)(open|read_text|write_text)$", ast.unparse(node.func)):
            call = ast.unparse(node)
            assert re.search(r"^(av|Image)\.|'[rwax]\+?b'|'utf-8|'ascii'", call), f"{path}: {call}"

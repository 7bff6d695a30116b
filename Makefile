# make demo [VIDEO=walk.mp4] [OUT=out]   extract silhouettes and draw previews
# make test                              run the tests
# make lint                              check style and types
# Each first sets up whatever it needs in .venv.

PYTHON ?= python3
VENV ?= .venv
OUT ?= out
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
RUN := "$(BIN)/python" -m

# Paths reach the shell through the environment, so that spaces and quotes in them are safe.
override VIDEO := $(value VIDEO)
export VIDEO OUT

.PHONY: demo test lint install

demo: install
	$(RUN) gaitpoise demo -o "$$OUT" -- $${VIDEO:+"$$VIDEO"}

test: $(VENV)/.dev
	$(RUN) pytest

lint: $(VENV)/.dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

install: $(VENV)/.base

$(VENV)/.base: pyproject.toml
	@"$(PYTHON)" -c 'import sys; sys.exit("gaitpoise needs Python 3.11 or later: add PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	"$(PYTHON)" -m venv "$(VENV)"
	$(RUN) pip install --disable-pip-version-check -e .
	@# OpenCV needs libGL, which servers and containers often lack.
	@"$(BIN)/python" -c 'import cv2' 2>/dev/null || [ "$$(id -u)" != 0 ] || ! command -v apt-get >/dev/null \
		|| { apt-get update -q; apt-get install -qy --no-install-recommends libgl1 libglib2.0-0; }
	@"$(BIN)/python" -c 'import cv2' \
		|| { echo "OpenCV needs libGL. On Debian or Ubuntu: sudo apt-get install libgl1 libglib2.0-0" >&2; exit 1; }
	@touch "$@"

$(VENV)/.dev: $(VENV)/.base
	$(RUN) pip install --disable-pip-version-check -e ".[dev,synth]"
	@touch "$@"

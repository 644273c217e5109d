PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test test-extended test-live lint bench wheel

demo: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" sh fixtures/demo/play.sh

test: $(READY)
	$(BIN)/python -m pytest -q -n auto -m "not extended and not live"

test-extended: $(READY)
	$(BIN)/python -m pytest -q -n auto -m extended

# Installs pinned agents from npm, and runs each in a network that has only loopback.
test-live: $(READY)
	$(BIN)/python -m pytest -q -n auto -m live tests/live

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make bench ONLY="wrap verify"` runs benchmarks/bench_wrap.py and bench_verify.py alone.
bench: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/python benchmarks/run.py $(ONLY)

wheel: $(READY)
	$(BIN)/python -m build --wheel

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(INSTALL_FLAGS) --editable '.[dev,semantic]'
	touch $@

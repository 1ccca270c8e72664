# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Tests and benchmarks start many processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench screenshots clean

demo: $(VENV)/.base
	$(BIN)/ascdbg demo

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev $(VENV)/.torch $(VENV)/.bench
	$(BIN)/python tests/benchmarks/bench.py

screenshots: $(VENV)/.dev
	$(BIN)/python screenshots/make.py

clean:
	rm -rf $(VENV)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev,cpp]"
	@touch $@ $(VENV)/.base

$(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[bench]"
	@touch $@

# Only the CPU build is needed: add PyTorch's CPU index to pip's settings to avoid the CUDA one.
$(VENV)/.torch: | $(BIN)/python
	$(BIN)/pip install -q torch==2.13.0
	@touch $@

# Every target sets up what it needs. PYTHON must be 3.11 or newer.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
BENCHMARKS ?= $(basename $(notdir $(shell grep -l '^if __name__' benchmarks/*.py)))

.PHONY: demo test test-system lint bench install install-dev pin

demo: install
	$(BIN)/gozero demo

test: install-dev
	$(BIN)/pytest -m "not system and not real_data"

# Real faults, servers and data. A test is skipped if its program, or GOZERO_DATA, is missing.
test-system: install-dev
	$(BIN)/pytest -m "system or real_data" -rs

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench BENCHMARKS=store ARGS=--quick
bench: install-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name $(ARGS) || exit; done

# Record the versions that are installed. A local label such as torch's +cpu is dropped.
pin:
	echo "# The versions that gozero is tested with. Written by \`make pin\`." > constraints.txt
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+.*//' >> constraints.txt

install: $(VENV)/.installed
install-dev: $(VENV)/.installed-dev

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing gozero, PyTorch and Ray, which takes a few minutes"
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[dev]"
	touch $@ $(VENV)/.installed

# Not `python`, which is there even after Debian's venv has failed for lack of python3-venv.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

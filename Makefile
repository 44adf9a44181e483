# Each target makes its own virtual environment and builds the kernels when they change.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
# The tests start many processes, which would each compile the same modules.
unexport PYTHONDONTWRITEBYTECODE
PIP_INSTALL = pip install --quiet $(PIP_OPTIONS)
REQUIREMENTS = $(PYTHON) .ci/requirements.py

KERNELS = src/fastorder/_ext
BUILD_INPUTS = pyproject.toml setup.py $(shell find $(KERNELS) -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
# One process a core, so the libraries in each keep to one thread.
ONE_THREAD = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
WORKERS = -p no:benchmark --numprocesses logical --maxprocesses 8 --dist worksteal

.PHONY: demo test bench lint docs tools clean

demo: $(VENV)/built
	$(BIN)/fastorder demo

test: $(VENV)/tools $(VENV)/built
	$(ONE_THREAD) $(BIN)/pytest $(WORKERS) $(ARGS)

bench: $(VENV)/tools $(VENV)/built
	$(BIN)/pytest benchmarks -m "not long" --benchmark-columns=mean,min,rounds $(ARGS)

lint: $(VENV)/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint src
	$(BIN)/mypy

docs: $(VENV)/tools $(VENV)/built
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/docs

tools: $(VENV)/tools

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find $(KERNELS) -name '*.so' -delete

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/dependencies: pyproject.toml | $(VENV)/pyvenv.cfg
	$(REQUIREMENTS) > $@.txt
	$(BIN)/$(PIP_INSTALL) --requirement $@.txt
	touch $@

$(VENV)/tools: $(VENV)/dependencies
	$(REQUIREMENTS) test docs lint > $@.txt
	$(BIN)/$(PIP_INSTALL) --requirement $@.txt
	touch $@

$(VENV)/built: $(BUILD_INPUTS) | $(VENV)/dependencies
	$(BIN)/$(PIP_INSTALL) --no-build-isolation --no-deps --editable .
	touch $@

include .ci/platforms.mk

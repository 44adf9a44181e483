# Each target makes its own virtual environment and builds the kernels when they change.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
KERNELS = src/fastorder/_ext
BUILD_INPUTS = pyproject.toml setup.py $(shell find $(KERNELS) -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
KERNEL_TESTS = solver learners decisions calibration saving utils/test_alignment.py

.PHONY: demo test bench lint docs sanitize clean

demo: $(VENV)/built
	$(BIN)/fastorder demo

test: $(VENV)/built $(VENV)/tools
	$(BIN)/pytest

bench: $(VENV)/built $(VENV)/tools
	$(BIN)/pytest benchmarks -m "not long" --benchmark-columns=mean,min,rounds $(ARGS)

lint: $(VENV)/built $(VENV)/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint src
	$(BIN)/mypy

docs: $(VENV)/built $(VENV)/tools
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/docs

# The kernels' tests, with bounds checks and the address and undefined-behaviour sanitizers (GCC).
sanitize: $(VENV)/built $(VENV)/tools
	FASTORDER_CHECKED=1 $(BIN)/python setup.py -q build --build-base build/checked --build-lib build/checked/lib
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=$(CURDIR)/build/checked/lib \
	$(BIN)/pytest --capture=sys -k "not worker_proc and not whole_program and not stored_optima" \
		$(KERNEL_TESTS:%=tests/%)

clean:
	rm -rf $(VENV) build dist src/*.egg-info
	find $(KERNELS) -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "setuptools>=77" "Cython>=3.1" "pip>=24"

$(VENV)/built: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

# Installs the extras' packages without building the kernels a second time.
$(VENV)/tools: pyproject.toml | $(VENV)/built
	$(BIN)/python -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies']; \
		print(*(name for names in extras.values() for name in names if not name.startswith('fastorder')), sep='\n')" > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@

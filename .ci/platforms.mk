# Runs of the tests on other platforms; docs/platforms.md says what each one needs. Each installs
# the package into an environment of its own, in build/PLATFORM.
NEWEST_PYTHON ?= python3.15
NATIVE = clang newest oldest checked
PLATFORMS = $(NATIVE) aarch64
KERNEL_TESTS = $(addprefix tests/,solver learners decisions calibration saving utils/test_alignment.py)

.PHONY: $(PLATFORMS:%=test-%) test-dist sanitize

$(PLATFORMS:%=test-%): test-%: build/%/installed
	PATH="$(CURDIR)/build/$*/venv/bin:$$PATH" $(TEST_ENVIRONMENT) $(ONE_THREAD) python -m pytest $(WORKERS) $(TEST_OPTIONS) $(ARGS)

$(NATIVE:%=build/%/dependencies): build/%/dependencies: pyproject.toml
	$(PYTHON) -m venv build/$*/venv
	$(REQUIREMENTS) $(VERSIONS) test > $@.txt
	build/$*/venv/bin/python -m $(PIP_INSTALL) --requirement $@.txt
	touch $@

# setuptools would keep deleted modules in its lib folder, and ship them.
$(PLATFORMS:%=build/%/installed): build/%/installed: build/%/dependencies $(BUILD_INPUTS) $(shell find src -name '*.py')
	rm -rf build/$*/lib.*
	$(BEFORE_BUILD)
	FASTORDER_BUILD_DIR=build/$* $(BUILD_ENVIRONMENT) build/$*/venv/bin/python -m $(PIP_INSTALL) --no-build-isolation --no-deps .
	touch $@

$(PLATFORMS:%=test-%) test-dist: PIP_OPTIONS = --no-compile
test-clang: BUILD_ENVIRONMENT = CC=clang CXX=clang++
test-newest: override PYTHON = $(NEWEST_PYTHON)
# preorder4mlc needs CVXOPT, whose wheels come late. Its source leaves GLPK out unless asked.
test-newest: export CVXOPT_BUILD_GLPK = 1
test-oldest: VERSIONS = --oldest

# Only Python is emulated. pip's downloads, Cython and the cross compiler run natively.
test-aarch64: BEFORE_BUILD = FASTORDER_BUILD_DIR=build/aarch64 build/aarch64/host/bin/python setup.py --quiet --version
test-aarch64: BUILD_ENVIRONMENT = CPPFLAGS="-idirafter build/aarch64/root/usr/include"
build/aarch64/dependencies: pyproject.toml
	PYTHON=$(PYTHON) .ci/aarch64-environment build/aarch64
	touch $@

# The kernels' tests, with bounds checks and GCC's address and undefined-behaviour sanitizers.
sanitize: test-checked
test-checked: ARGS ?= $(KERNEL_TESTS)
test-checked: BUILD_ENVIRONMENT = FASTORDER_CHECKED=1
test-checked: TEST_OPTIONS = --capture=sys -k "not worker_proc and not whole_program and not stored_optima"
test-checked: TEST_ENVIRONMENT = ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)"

# The wheel is built from the sdist, so a file that the sdist lacks fails both.
test-dist:
	rm -rf dist build/dist
	for name in builder sdist wheel; do $(PYTHON) -m venv build/dist/$$name; done
	build/dist/builder/bin/$(PIP_INSTALL) build
	build/dist/builder/bin/python -m build
	build/dist/sdist/bin/$(PIP_INSTALL) dist/*.tar.gz
	build/dist/wheel/bin/$(PIP_INSTALL) dist/*.whl
	cd build/dist && sdist/bin/fastorder demo && wheel/bin/fastorder demo

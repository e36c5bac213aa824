# Every target sets up what it needs, in .venv and build/.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: build demo test test-long bench docs lint format clean
.DELETE_ON_ERROR:

# Incremental. Python sources are used in place, so only C++ changes need it again.
build: .venv/.has-build
	@$(BIN)/python setup.py --quiet build_ext --inplace
	@$(MAKE) --silent .venv/.editable

# make demo MODEL=<hub name or folder>
demo: build .venv/.has-examples
	$(BIN)/python examples/generate.py $(if $(MODEL),"$(MODEL)")

# make test ARGS="-k cast -x"
test: build .venv/.has-test
	$(BIN)/ctest --test-dir build --output-on-failure
	$(BIN)/python -m pytest $(ARGS)

test-long: build .venv/.has-test
	$(BIN)/python -m pytest -m long $(ARGS)

# make bench ARGS="<part of a suite's or a case's name> --json results.json"
bench: build .venv/.has-test
	$(BIN)/python -m benchmarks $(ARGS)

# Refreshes the tables under docs/operators/ from the support table.
docs: build
	$(BIN)/python -m tools.operator_docs

# make lint FILES="csrc/ops python/hostnpu/trace.py"
lint: build .venv/.has-lint
	$(BIN)/python -m tools.lint $(FILES)

format: .venv/.has-lint
	$(BIN)/python -m tools.lint --fix $(FILES)

clean:
	rm -rf build dist python/hostnpu/sdk python/hostnpu/_C*.so python/hostnpu/_torch_version.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installs one dependency group of pyproject.toml.
.venv/.has-%: pyproject.toml | $(BIN)/python
	@echo "Installing the '$*' dependencies into .venv"
	@$(PIP) install "pip>=25.1"
	@$(PIP) install --group $*
	@touch $@

.venv/.editable: pyproject.toml setup.py python/hostnpu.pth
	$(PIP) install --no-build-isolation --no-deps --editable .
	touch $@

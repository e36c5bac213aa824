# Every target sets up what it needs, in .venv and build/.

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
QUIET_PIP := pip --disable-pip-version-check --quiet
PIP := $(BIN)/python -m $(QUIET_PIP)

.PHONY: build demo test test-long test-install test-clients test-asan test-tsan test-aarch64 fuzz
.PHONY: demo-vllm client-vendor client-llama_cpp bench docs lint format clean
.DELETE_ON_ERROR:
.PRECIOUS: build/clients/%/.has-packages

# Incremental. Python sources are used in place, so only C++ changes need it again.
build: .venv/.has-build
	@$(BIN)/python setup.py --quiet build_ext --inplace
	@$(MAKE) --silent .venv/.editable

# make demo MODEL=<hub name or folder>
demo: build .venv/.has-examples
	$(BIN)/python examples/generate.py $(if $(MODEL),"$(MODEL)")

# make demo-vllm MODEL=<hub name or folder>
demo-vllm: client-vllm
	build/clients/vllm/bin/python examples/serve_vllm.py $(if $(MODEL),"$(MODEL)")

# make test ARGS="-k cast -x". Two workers share the files, so their idle threads must not spin.
test: build .venv/.has-test
	$(BIN)/ctest --test-dir build --output-on-failure
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

test-long: build .venv/.has-test
	$(BIN)/python -m pytest -m long $(ARGS)

# Builds the project three times, outside the checkout.
test-install: build .venv/.has-test
	$(BIN)/python -m pytest -m install tests/install $(ARGS)

# Runs other people's software on hostnpu. Each folder of tests/clients is one client, with pinned
# packages of its own in build/clients.
# make test-clients CLIENTS=vendor ARGS="-m 'not long'"
CLIENTS ?= $(notdir $(patsubst %/,%,$(dir $(wildcard tests/clients/*/requirements.txt))))
test-clients: $(CLIENTS:%=test-client-%)

test-client-%: client-%
	build/clients/$*/bin/python -m pytest -c tests/clients/$*/pytest.ini tests/clients/$* $(ARGS)

# The vendor's adapter needs a PyTorch of its own, so hostnpu is built again, as a user does it.
client-vendor: build/clients/vendor/.has-packages
	@echo "Installing hostnpu into $(<D)"
	@$(<D)/bin/python -m $(QUIET_PIP) install --no-build-isolation --no-deps .

build/clients/vendor/.has-packages: tests/clients/vendor/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m $(QUIET_PIP) install --requirement $<
	touch $@

# The other clients lie on top of .venv. They list every package, since their own pins conflict.
client-%: build build/clients/%/.has-packages ;

client-llama_cpp: build build/clients/llama_cpp/.has-packages
	@echo "Building llama.cpp in build/clients/llama_cpp"
	@PATH="$(BIN):$$PATH" tests/clients/llama_cpp/build.sh build/clients/llama_cpp

site_packages = $$($(1)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
build/clients/vllm/.has-packages build/clients/vllm_newest/.has-packages: tests/clients/vllm/common.txt
build/clients/%/.has-packages: tests/clients/%/requirements.txt | .venv/.has-build .venv/.has-test
	@echo "Installing the packages of $* into $(@D)"
	@$(PYTHON) -m venv --clear $(@D)
	@echo "import site; site.addsitedir('$(call site_packages,$(BIN))')" \
	  > "$(call site_packages,$(@D)/bin)/checkout.pth"
	@$(@D)/bin/python -m $(QUIET_PIP) install --no-deps --requirement $<
	$(if $(wildcard $(<D)/wheels.txt),$(@D)/bin/python -m tools.unpack_vllm $$(cat $(<D)/wheels.txt))
	@touch $@

# These build the libraries without PyTorch, each in build/<target>.
# make test-asan LEVELS=avx512
LEVELS ?= baseline
EIGEN = $(shell $(BIN)/python -c 'from importlib.metadata import distribution; \
  print(distribution("cmeel-eigen").locate_file("cmeel.prefix"))')
test-asan: OPTIONS = -DHOSTNPU_SANITIZE=address,undefined
test-tsan: OPTIONS = -DHOSTNPU_SANITIZE=thread
test-aarch64: OPTIONS = --toolchain cmake/aarch64.cmake
fuzz: OPTIONS = -DHOSTNPU_SANITIZE=address,undefined,fuzzer-no-link \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++

define build_native
$(BIN)/cmake -S . -B build/$@ -GNinja -DCMAKE_MAKE_PROGRAM=$(BIN)/ninja -DHOSTNPU_TESTS=ON \
  -DPython_EXECUTABLE=$(BIN)/python \
  -DHOSTNPU_KERNEL_LEVELS="$(LEVELS)" -DHOSTNPU_FALLBACK_PREFIX="$(EIGEN)" $(OPTIONS)
$(BIN)/cmake --build build/$@
endef

test-asan test-tsan test-aarch64: .venv/.has-native
	$(build_native)
	$(BIN)/ctest --test-dir build/$@ --verbose

# What the fuzzers have learnt, and an input that fails, stay in build/fuzz/tests/fuzz. Leaks are
# looked for once, at the end: a search after each input would take most of the time. So would the
# bookkeeping of the entropic schedule.
API_SECONDS ?= 1140
SETTINGS_SECONDS ?= 60
run_fuzzer = cd build/fuzz/tests/fuzz && mkdir -p $(1) && \
  ./fuzz_$(1) $(1) -max_total_time=$(2) -timeout=20 -max_len=400 -len_control=0 -print_funcs=0 \
  -print_final_stats=1 -detect_leaks=0 -entropic=0
fuzz: .venv/.has-native
	$(build_native)
	$(call run_fuzzer,settings,$(SETTINGS_SECONDS))
	$(call run_fuzzer,api,$(API_SECONDS))

# make bench ARGS="<part of a suite's or a case's name> --json results.json"
bench: build .venv/.has-test client-vendor client-llama_cpp
	$(BIN)/python -m benchmarks $(ARGS)

# Refreshes the manual's tables of operators.
docs: build
	$(BIN)/python -m tools.operator_docs

# make lint FILES="csrc/ops python/hostnpu/trace.py"
lint: build .venv/.has-lint
	$(BIN)/python -m tools.lint $(FILES)

format: .venv/.has-lint
	$(BIN)/python -m tools.lint --fix $(FILES)

clean:
	rm -rf build dist python/hostnpu/sdk python/hostnpu/_*.so python/hostnpu/_torch_version.txt
	rm -rf python/hostnpu_standin/torch_npu/lib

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

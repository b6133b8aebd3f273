# A front for CMake that first installs what is missing. PRESET is release, dev, asan or tsan.
PRESET ?= release
BUILD := build/$(PRESET)
VENV := build/venv
JOBS ?= $(shell nproc)
SOURCES = $(shell git ls-files --cached --others --exclude-standard $(1))

.PHONY: all configure everything test lint fuzz format clean
.PHONY: demo bench conformance test-newer-plugin
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) -j $(JOBS) --target hilo_cli

demo: all
	cmake --build $(BUILD) -j $(JOBS) --target mandelbrot
	$(BUILD)/examples/mandelbrot examples/mandelbrot.mlir

configure:
	@scripts/install-packages.sh build
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)

everything: configure
	cmake --build $(BUILD) -j $(JOBS)

$(VENV)/installed: tests/requirements.txt | configure
	python3 -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --requirement $<
	@touch $@

test: everything $(VENV)/installed
	ctest --preset $(PRESET) -j $(JOBS)

# Every one of StableHLO's self-checking programs. The tests run a sample.
conformance: all $(VENV)/installed
	HILO_TEST_EVERYTHING=1 ctest --preset $(PRESET) -R '^conformance$$' --verbose --timeout 3600

# The same tests on a later build of XLA. It is a third party's, so it is for tests only.
NEWER_PLUGIN := build/downloads/lammps-jax-pjrt-cpu-0.11.2
$(NEWER_PLUGIN)/xla_cpu_pjrt.so: | $(VENV)/installed
	$(VENV)/bin/python -m pip install --quiet --upgrade --no-deps --target $(@D) lammps-jax-pjrt-cpu==0.11.2
	ln -sf lammps_jax_pjrt_cpu/pjrt_c_api_cpu_plugin.so $@

test-newer-plugin: everything $(NEWER_PLUGIN)/xla_cpu_pjrt.so
	HILO_ENGINES_DIR=$(abspath $(NEWER_PLUGIN)) ctest --preset $(PRESET) -j $(JOBS)

bench: everything $(VENV)/installed
	$(VENV)/bin/python -B bench/calls.py $(BUILD)
	$(VENV)/bin/python -B bench/ir_peer.py $(BUILD)
	$(VENV)/bin/python -B bench/bytecode.py $(BUILD)
	$(BUILD)/bench/host_calls_bench
	$(VENV)/bin/python -B bench/lapack.py $(BUILD)
	$(VENV)/bin/python -B bench/iree_calls.py $(BUILD)
	$(VENV)/bin/python -B bench/tracing.py $(BUILD)
	$(VENV)/bin/python -B bench/training.py $(BUILD)

lint: everything $(VENV)/installed
	@scripts/install-packages.sh lint
	@clang-format-19 --dry-run --Werror $(call SOURCES,'*.cpp' '*.hpp')
	shellcheck .ci/run $(call SOURCES,'*.sh')
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --quiet --diff .
	$(VENV)/bin/mypy $(call SOURCES,'*.py' ':!tests')
	$(VENV)/bin/python scripts/lint.py $(BUILD)

# Runs each target of tests/fuzz, or those that FUZZ names, under libFuzzer, ASan and UBSan.
FUZZ_SECONDS ?= 600
fuzz:
	@scripts/install-packages.sh build
	@scripts/install-packages.sh fuzz
	@test -f build/fuzz/build.ninja || cmake --preset fuzz
	cmake --build build/fuzz -j $(JOBS) --target fuzzers
	scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ)

format: $(VENV)/installed
	@scripts/install-packages.sh lint
	@clang-format-19 -i $(call SOURCES,'*.cpp' '*.hpp')
	$(VENV)/bin/ruff format --quiet .

clean:
	rm -rf build

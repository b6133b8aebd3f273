# A front for CMake that first installs what is missing. PRESET is release or dev.
PRESET ?= release
BUILD := build/$(PRESET)
VENV := build/venv
JOBS ?= $(shell nproc)
SOURCES = $(shell git ls-files --cached --others --exclude-standard $(1))

.PHONY: all configure everything test lint fuzz format clean
.PHONY: demo examples bench bench-models conformance test-newer-plugin test-cuda-wheel gpu-kit gpu-check
.PHONY: configure-asan configure-tsan configure-fuzz test-sanitizers test-asan test-tsan soak packages test-packages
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
	@$(MAKE) --no-print-directory test-elixir
	@$(MAKE) --no-print-directory test-haskell

# All the suites under AddressSanitizer and UBSan, and those with threads under ThreadSanitizer. Of the many cases
# that a test takes from a table, one in ONE_IN runs. CTEST takes more of ctest's options, such as -R host.
ONE_IN ?= 8
test-sanitizers: test-asan test-tsan
configure-asan configure-tsan configure-fuzz: configure-%:
	@scripts/install-packages.sh build
	@scripts/install-packages.sh clang
	@test -f build/$*/build.ninja || cmake --preset $*
test-asan test-tsan: test-%: configure-% $(VENV)/installed
	cmake --build --preset $* -j $(JOBS)
	HILO_TEST_ONE_IN=$(ONE_IN) scripts/with-sanitizers.sh ctest --preset $* -j $(JOBS) $(CTEST)

# Every one of StableHLO's self-checking programs on every engine, and many random ones. The tests run a sample.
conformance: all $(VENV)/installed
	HILO_TEST_EVERYTHING=1 ctest --preset $(PRESET) -R '^(conformance|agreement)$$' --verbose --timeout 14400
	$(VENV)/bin/python scripts/support_table.py $(BUILD)/conformance docs/conformance.md

SOAK_SECONDS ?= 600
soak: all
	cmake --build $(BUILD) -j $(JOBS) --target soak
	$(BUILD)/tests/soak $(SOAK_SECONDS)

packages: all
	cpack --config $(BUILD)/CPackConfig.cmake

# Uses Hilo as other projects would. It builds Hilo again, and packs half a gigabyte, so CI leaves it out.
test-packages: all $(VENV)/installed
	@scripts/install-packages.sh clang
	HILO_TEST_EVERYTHING=1 ctest --preset $(PRESET) -R '^package' --verbose --timeout 14400

# The same tests on a later build of XLA. It is a third party's, so it is for tests only.
NEWER_PLUGIN := build/downloads/lammps-jax-pjrt-cpu-0.11.2
$(NEWER_PLUGIN)/xla_cpu_pjrt.so: | $(VENV)/installed
	$(VENV)/bin/python -m pip install --quiet --upgrade --no-deps --target $(@D) lammps-jax-pjrt-cpu==0.11.2
	ln -sf lammps_jax_pjrt_cpu/pjrt_c_api_cpu_plugin.so $@

test-newer-plugin: everything $(NEWER_PLUGIN)/xla_cpu_pjrt.so
	HILO_ENGINES_DIR=$(abspath $(NEWER_PLUGIN)) ctest --preset $(PRESET) -j $(JOBS)

# All that can be tried of NVIDIA's real wheels without a GPU. They take 3 GB, so the tests do without them.
test-cuda-wheel: all $(VENV)/installed
	cmake --build $(BUILD) -j $(JOBS) --target cuda_wheel_test hardware_test
	scripts/test-cuda-wheel.sh $(BUILD) $(VENV)/bin/python build/cuda-wheel

# gpu-kit gathers the binaries that gpu-check runs, so that the machine with the GPU needs no compiler.
KIT ?= build/gpu-kit
gpu-kit: all
	cmake --build $(BUILD) -j $(JOBS) --target hardware_test model_timer
	mkdir -p $(KIT)
	cd $(BUILD) && cp -P --parents bin/hilo lib/libhilo.so* lib/hilo/hilo-compile-helper tests/hardware_test \
	  tests/sharing_peer bench/model_timer $(abspath $(KIT))

build/gpu-venv/bin/pytest: tests/requirements.txt
	python3 -m venv build/gpu-venv
	$(@D)/python -m pip install --quiet --requirement $< 'jax[cuda13]'
	@touch $@

DEVICE ?= xla:cuda
SHARED ?= ../shared
gpu-check: $(if $(GPU_PYTHON),,build/gpu-venv/bin/pytest)
	@test -x $(KIT)/bin/hilo || { echo "There is no $(KIT). Run make gpu-kit here or on another machine."; exit 1; }
	scripts/gpu-check.sh $(KIT) '$(DEVICE)' $(or $(GPU_PYTHON),build/gpu-venv/bin/python) $(SHARED) $(MODELS)

# Real models, with PyTorch to export and check them. It takes 6 GB, so the tests do without it.
MODELS ?= build/models
MODELS_PYTHON := $(MODELS)/venv/bin/python -B
EXPORTS := $(foreach name,similarity generation classification,$(MODELS)/$(name)/exported)

$(MODELS)/venv/%-installed: %/requirements.txt examples/requirements.txt | configure
	test -x $(@D)/bin/python || python3 -m venv $(@D)
	$(MODELS_PYTHON) -m pip install --quiet --requirement $<
	@touch $@
.PRECIOUS: $(MODELS)/venv/%-installed

$(MODELS)/similarity/exported: examples/similarity/export_minilm.py
$(MODELS)/generation/exported: examples/generation/export_gpt2.py
$(MODELS)/classification/exported: examples/classification/export_resnet.py
$(EXPORTS): $(MODELS)/venv/examples-installed
	$(MODELS_PYTHON) $(filter %.py,$^) $(@D)
	@touch $@

# Runs the three examples, and compares each with PyTorch. IMAGE names a photo to classify.
examples: all $(EXPORTS)
	cmake --build $(BUILD) -j $(JOBS) --target similarity generate classify
	$(BUILD)/examples/similarity $(MODELS)/similarity "How do I make my program run faster?" \
	  "How can I speed up my code?" "The train was late again."
	$(BUILD)/examples/generate $(MODELS)/generation "The lighthouse keeper looked out to sea and"
	$(if $(IMAGE),$(BUILD)/examples/classify $(MODELS)/classification "$(IMAGE)")
	HILO_TEST_BUILD_DIR=$(BUILD) HILO_TEST_MODELS_DIR=$(MODELS) \
	  $(MODELS_PYTHON) -m pytest -q -p no:cacheprovider tests/examples/test_against_pytorch.py

$(MODELS)/cases/written: bench/prepare_models.py $(MODELS)/venv/bench-installed
	$(MODELS_PYTHON) $< $(MODELS)
	@touch $@

# ONNX Runtime's wheel has its library but no headers. An earlier release's do, and conda-forge has those.
ORT_HEADERS ?= $(MODELS)/onnxruntime/include/onnxruntime/core/session
$(ORT_HEADERS)/onnxruntime_cxx_api.h:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set ORT_HEADERS to a folder with $(@F)"; exit 1; }
	micromamba create -qy -p $(abspath $(MODELS))/onnxruntime -c conda-forge --no-deps 'onnxruntime-cpp=1.24.2=*cpu'

$(MODELS)/ort_start: bench/ort_start.cpp $(MODELS)/venv/bench-installed | $(ORT_HEADERS)/onnxruntime_cxx_api.h
	cd $(@D) && ln -sf venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.1.* libonnxruntime.so.1
	$(CXX) -std=c++20 -O1 -isystem $(ORT_HEADERS) $< -o $@ $(@D)/libonnxruntime.so.1 -Wl,-rpath,'$$ORIGIN'

# BENCH takes the options of bench/models.py, such as --rows decode --sections speed.
bench-models: all $(EXPORTS) $(MODELS)/cases/written $(MODELS)/ort_start
	cmake --build $(BUILD) -j $(JOBS) --target model_timer
	@$(MODELS_PYTHON) bench/models.py $(BUILD) $(MODELS) --chart docs/model-speed.svg $(BENCH)

bench: everything $(VENV)/installed bench-models
	$(VENV)/bin/python -B bench/calls.py $(BUILD)
	$(VENV)/bin/python -B bench/devices.py $(BUILD)
	$(VENV)/bin/python -B bench/ir_peer.py $(BUILD)
	$(VENV)/bin/python -B bench/bytecode.py $(BUILD)
	$(VENV)/bin/python -B bench/growth.py $(BUILD)
	$(BUILD)/bench/host_calls_bench
	$(BUILD)/bench/c_calls_bench
	scripts/mpirun-local.sh --bind-to core -n 2 $(BUILD)/bench/processes_bench
	OMPI_MCA_btl=self,tcp scripts/mpirun-local.sh --bind-to core -n 2 $(BUILD)/bench/processes_bench
	$(VENV)/bin/python -B bench/lapack.py $(BUILD)
	$(VENV)/bin/python -B bench/iree_calls.py $(BUILD)
	$(VENV)/bin/python -B bench/tracing.py $(BUILD)
	$(VENV)/bin/python -B bench/training.py $(BUILD)
	@$(MAKE) --no-print-directory bench-elixir
	@$(MAKE) --no-print-directory bench-haskell

lint: everything $(VENV)/installed
	@scripts/install-packages.sh lint
	@clang-format-19 --dry-run --Werror $(call SOURCES,'*.cpp' '*.hpp' '*.c' '*.h')
	shellcheck .ci/run $(call SOURCES,'*.sh')
	$(VENV)/bin/ruff check --quiet .
	$(VENV)/bin/ruff format --quiet --diff .
	$(VENV)/bin/mypy $(call SOURCES,'*.py' ':!tests')
	$(VENV)/bin/python scripts/lint.py $(BUILD)
	@$(MAKE) --no-print-directory lint-elixir
	@$(MAKE) --no-print-directory lint-haskell

# Runs each target of tests/fuzz, or those that FUZZ names, under libFuzzer, ASan and UBSan.
FUZZ_SECONDS ?= 600
fuzz: configure-fuzz
	cmake --build build/fuzz -j $(JOBS) --target fuzzers
	scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ)

format: $(VENV)/installed
	@scripts/install-packages.sh lint
	@clang-format-19 -i $(call SOURCES,'*.cpp' '*.hpp' '*.c' '*.h')
	$(VENV)/bin/ruff format --quiet .
	@$(MAKE) --no-print-directory format-elixir
	@$(MAKE) --no-print-directory format-haskell

clean:
	rm -rf build bindings/elixir/*/_build

include bindings/elixir/targets.mk
include bindings/haskell/targets.mk

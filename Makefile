# A front for CMake that first installs what is missing. PRESET is release, dev, asan or tsan.
PRESET ?= release
BUILD := build/$(PRESET)
VENV := build/venv
JOBS ?= $(shell nproc)
SOURCES = $(shell git ls-files --cached --others --exclude-standard $(1))

.PHONY: all configure everything test lint fuzz format clean
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) -j $(JOBS) --target hilo_cli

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

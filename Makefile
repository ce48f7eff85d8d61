# Each target first installs what it needs and lacks. PRESET is one of those in CMakePresets.json.
PRESET ?= release
BUILD := build/$(PRESET)
TENFOLD := $(BUILD)/bin/tenfold
PYTHON := .venvs/newest/bin/python
TENSORFLOW_PYTHON := .venvs/tensorflow-newest/bin/python
WITH_BUILD := TENFOLD_CLI=$(abspath $(TENFOLD)) PYTHONPATH=$(abspath $(BUILD))/python

.PHONY: run test test-python test-jax race-check bench accuracy fuzz fuzz-programs lint format build cli configure clean

# Compiles and runs an example.
run: cli
	@echo; echo "Predators and prey: 100,000 Runge-Kutta steps. Each row is (prey, predators)."
	$(TENFOLD) run examples/predator_prey.hlo
	$(TENFOLD) bench examples/predator_prey.hlo

test: configure
	@tools/setup test
	cmake --build --preset $(PRESET)
	ctest --preset $(PRESET) --parallel $$(nproc)
	$(WITH_BUILD) python3 tools/suites.py

# The Python suites alone. ONLY names environments, and FULL=1 leaves nothing out of the oldest.
test-python: build
	@tools/setup test
	$(WITH_BUILD) python3 tools/suites.py $(ONLY) $(if $(filter 1,$(FULL)),--full)

# Runs tests/jax on the release that JAX names, such as JAX=0.11.2.
JAX ?= latest
test-jax: build
	@tools/setup test
	$(WITH_BUILD) python3 tools/suites.py jax-$(JAX)

# Runs the tests of the pool and the devices under ThreadSanitizer, which cannot follow a fork.
race-check: configure
	@tools/setup test
	cmake --build --preset $(PRESET) --target race_check
	$(BUILD)/bin/race_check --gtest_filter='-*Fork*:*DoNotInherit*' --gtest_repeat=5 --gtest_brief=1

# Checks and times the benchmark programs beside XLA. ONLY names programs or groups, SUITE another
# script in bench/, and RECORD=1 writes the figures to docs/performance.md.
SUITE ?= workloads
IS_KERAS = $(filter keras_models,$(SUITE))
RECORDING = $(if $(filter 1,$(RECORD)),--record)
bench: configure
	@tools/setup $(if $(IS_KERAS),tensorflow-newest,bench)
	cmake --build --preset $(PRESET) --target tenfold_cli tenfold_pjrt tenfold_python handwritten \
	  call_overheads fma_peak
	$(WITH_BUILD) $(if $(IS_KERAS),$(TENSORFLOW_PYTHON),$(PYTHON)) bench/$(SUITE).py $(ONLY) $(RECORDING)
	$(if $(filter workloads,$(SUITE)$(ONLY)),$(WITH_BUILD) $(PYTHON) bench/overheads.py $(RECORDING))
	$(if $(filter workloads,$(SUITE)$(ONLY)),$(WITH_BUILD) $(PYTHON) bench/devices.py $(RECORDING))

# Measures every math function, f32 on all inputs, and rewrites the tables of docs/accuracy.md.
# An interrupted run resumes. A new build starts again.
accuracy: configure
	@tools/setup newest
	cmake --build --preset $(PRESET) --target tenfold_cli tenfold_pjrt libm_chains
	$(WITH_BUILD) $(PYTHON) bench/accuracy.py \
	  $(BUILD)/accuracy/$$(cat $(TENFOLD) $(BUILD)/lib/libtenfold.so | cksum | cut -d' ' -f1)

# Fuzzes the parser that FUZZER names, or each in turn, for SECONDS. See docs/fuzzing.md.
SECONDS ?= 600
fuzz: build/fuzz/seeds
	@tools/setup build fuzz
	@test -f build/fuzz/build.ninja || cmake --preset fuzz
	cmake --build build/fuzz --target parser_fuzzers
	$(PYTHON) fuzz/parsers/run.py build/fuzz $(FUZZER) --seconds $(SECONDS)

build/fuzz/seeds: fuzz/parsers/seeds.py fuzz/parsers/tensorflow_seeds.py
	@tools/setup newest tensorflow-newest
	rm -rf $@ $@.new
	$(PYTHON) fuzz/parsers/seeds.py $@.new
	$(TENSORFLOW_PYTHON) fuzz/parsers/tensorflow_seeds.py $@.new
	mv $@.new $@

# Compares compiled code with the interpreter on COUNT random programs, from the seed FIRST on.
COUNT ?= 100000
FIRST ?= 0
fuzz-programs: configure
	cmake --build --preset $(PRESET) --target fuzz_programs
	$(BUILD)/bin/fuzz_programs --first $(FIRST) --count $(COUNT) --out $(BUILD)/findings

CXX_FILES = $(shell find include src tests examples bench fuzz -name '*.h' -o -name '*.cc')

lint: configure
	@tools/setup lint newest
	@clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(PYTHON) tools/tidy.py $(BUILD)

format:
	@tools/setup lint newest
	@clang-format-19 -i $(CXX_FILES)
	$(PYTHON) -m ruff format

# All that a user needs, without the tests.
build: configure
	cmake --build --preset $(PRESET) --target tenfold_cli tenfold_pjrt tenfold_python

cli: configure
	cmake --build --preset $(PRESET) --target tenfold_cli

# The command needs nothing of Python's.
HEADERS = headers
cli: HEADERS =
configure:
	@tools/setup build $(HEADERS)
	@test -f $(BUILD)/build.ninja || cmake --preset $(PRESET)

clean:
	rm -rf build

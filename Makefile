PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-semantic test-lowest test-windows lint benchmark models

demo: .venv/.demo
	$(BIN)/como demo --html demo.html $(if $(PHOTOS),"$(PHOTOS)")

test: lint
	$(BIN)/pytest -n 2

lint: .venv/.dev node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

DATA ?= ../shared/data

# Most laptops lack AVX-512, so on x86 the kernels and every library are held to AVX2.
AVX2 := NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt \
	FAISS_SIMD_LEVEL=AVX2 OPENBLAS_CORETYPE=Haswell OPENCV_IPP=avx2 \
	OPENCV_CPU_DISABLE=AVX512-SKX,AVX512-CLX NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR" \
	ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2
BENCHMARK ?= targets
benchmark: .venv/.dev $(if $(filter peers semantic,$(BENCHMARK)),.venv/.peers)
	$(BIN)/python -m compileall -q src # As an installed copy is.
	$(if $(filter x86_64,$(shell uname -m)),$(AVX2)) $(BIN)/python -m benchmarks.$(BENCHMARK) "$(DATA)" $(ARGS)

.venv/.peers: .venv/.reference
	$(BIN)/python -m pip install --quiet --group peers
	touch $@

# Rebuilds the models that ship in the wheel.
models: TRAIN = $(BIN)/como train "$(DATA)/wang" "$(DATA)/scenes" --exclude labels
models: .venv/.dev
	$(TRAIN) --preset paper --seed 1 --out src/comosearch/model/shipped/paper.npz
	$(TRAIN) --preset default --out src/comosearch/model/shipped/default.npz
	$(BIN)/python -m comosearch.model.siglip.typical "$(DATA)/wang" "$(DATA)/scenes"

# The tests that need SigLIP's weights (813 MB), and PyTorch to compare its embeddings with.
test-semantic: .venv/.reference
	$(BIN)/pytest tests/semantic

.venv/.reference: .venv/.dev
	$(BIN)/python -m pip install --quiet --group reference
	touch $@

# The main jobs again, with each dependency at the lowest version that pyproject.toml allows.
LOWEST := .venv/lowest
LOWEST_TESTS := $(addprefix tests/,test_cli.py images como/test_descriptor.py index/test_keeping_up.py \
	index/test_format_1.py index/test_cluster.py search/test_finding.py search/test_parts.py \
	web/test_api.py web/test_safety.py eval/test_report.py annotate/test_commands.py)
test-lowest: $(LOWEST)/.installed
	NUMBA_CACHE_DIR="$(abspath $(LOWEST))/kernels" $(LOWEST)/bin/pytest $(or $(TESTS),-n 2 $(LOWEST_TESTS))

# Windows' own CPython under Wine, which starts only if its output is a pipe. The script is for
# Debian, and needs root and micromamba.
WINDOWS_PYTHON ?= ../shared/tools/windows_python.sh
WINDOWS := .venv/windows
WINDOWS_TESTS := $(wildcard $(addprefix tests/,index search duplicates web test_cli.py test_platforms.py)) \
	--ignore tests/search/test_benchmark_sets.py
test-windows: SHELL := bash
test-windows: .venv/.created
	bash $(WINDOWS_PYTHON) $(WINDOWS) ".[web,formats,demo]" httpx hypothesis mac-alias pandas psutil pytest pytest-xdist
	sed -i 's/ucrtbase=/ucrtbase,vcomp140=/' $(WINDOWS)/python # Wine's own OpenMP breaks LibRaw.
	set -o pipefail; $(WINDOWS)/python -m pytest $(or $(TESTS),-n 2 $(WINDOWS_TESTS)) 2>&1 </dev/null | cat

$(LOWEST)/.installed: UV = $(BIN)/uv --quiet
$(LOWEST)/.installed: pyproject.toml .venv/.created
	$(BIN)/python -m pip install --quiet uv
	$(UV) venv --clear --python $(BIN)/python $(LOWEST)
	$(UV) pip compile pyproject.toml --all-extras --resolution lowest-direct --python $(LOWEST) \
		--output-file $(LOWEST)/versions.txt
	$(UV) pip install --python $(LOWEST) --constraints $(LOWEST)/versions.txt \
		--editable ".[all]" --group dev
	touch $@

.venv/.created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/.demo: pyproject.toml .venv/.created
	$(BIN)/python -m pip install --quiet --editable ".[demo]"
	touch $@

.venv/.dev: pyproject.toml .venv/.created
	$(BIN)/python -m pip install --quiet --editable ".[all]" --group dev
	touch $@

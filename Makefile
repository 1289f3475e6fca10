PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark models

demo: .venv/.demo
	$(BIN)/como demo $(if $(PHOTOS),"$(PHOTOS)")

test: lint
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

DATA ?= ../shared/data

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks.targets "$(DATA)"

# Rebuilds the models that ship in the wheel.
models: TRAIN = $(BIN)/como train "$(DATA)/wang" "$(DATA)/scenes" --exclude labels
models: .venv/.demo
	$(TRAIN) --preset paper --seed 1 --out src/comosearch/model/shipped/paper.npz
	$(TRAIN) --preset default --out src/comosearch/model/shipped/default.npz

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

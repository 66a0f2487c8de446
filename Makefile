PYTHON ?= python3
BIN := .venv/bin
SHIPPED := exported_models/fabinspect_models
MODELS := $(notdir $(patsubst %/recipe.toml,%,$(wildcard $(SHIPPED)/*/recipe.toml)))

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint benchmark models $(MODELS)

demo: .venv/has-agent
	$(BIN)/fabinspect demo $(ARGS)

test: .venv/has-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/has-dev .venv/has-peers
	$(BIN)/python -m tests.benchmarks $(ARGS)

models: $(MODELS)

$(MODELS): .venv/has-dev
	$(BIN)/fabinspect-train build $(SHIPPED)/$@/recipe.toml --out $(SHIPPED)/$@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-agent: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[$*]'
	touch $@

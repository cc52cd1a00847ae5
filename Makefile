# Each target installs what it needs, without root: Python packages into .venv, programs into the user's cache.
PYTHON ?= python3
VENV ?= .venv
# Tests with servers mostly wait, so more workers than cores pay. Each takes about 1 GiB.
WORKERS ?= 4
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: help demo deploy check test lint format constraints

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' $(MAKEFILE_LIST)

demo: $(VENV)/.installed ## Serve a generated GPU cluster (ARGS="--port 9000" for another port)
	@$(BIN)/kueue-board demo $(ARGS)

deploy: ## Build and push IMAGE=REPOSITORY[:TAG], and install the chart in kubectl's cluster (ARGS goes to helm)
	@scripts/deploy.sh '$(IMAGE)' $(ARGS)

check: lint ## Run the linters and the tests that need no server or browser (ARGS goes to pytest)
	$(BIN)/python -m pytest --numprocesses 2 -m 'not server and not live' $(ARGS)

test: $(VENV)/.installed-dev ## Run all the tests (ARGS goes to pytest; WORKERS=0 runs them one by one)
	$(BIN)/python -m pytest --numprocesses $(WORKERS) $(ARGS)

lint: $(VENV)/.installed-dev ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev ## Apply ruff's fixes and formatting
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

constraints: ## Pin the newest versions that pyproject.toml allows
	$(PYTHON) -m venv --clear build/constraints
	build/constraints/bin/python -m pip install --quiet --editable '.[dev]'
	build/constraints/bin/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kueue-board needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	@touch $@ $(VENV)/.installed

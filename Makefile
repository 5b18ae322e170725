PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo install dev test test-slow test-services test-lowest lint lint-js constraints

demo: install
	$(BIN)/segpanel demo

install: .venv/installed
dev: .venv/installed-dev

.venv/installed: pyproject.toml requirements.txt constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[models]'
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(INSTALL) --editable '.[models,services]' --requirement requirements-dev.txt
	$(INSTALL) --no-deps irrCAC
	touch $@

test: dev
	$(PYTEST) -m 'not slow'

test-slow: dev
	$(BIN)/pytest -m slow

test-services: dev
	$(BIN)/python -m tests.faults.services

# The suite on the oldest releases that requirements.txt allows, laid over the tested ones.
test-lowest: dev
	rm -rf .venv/lowest
	sed -E 's/>=([^,]+).*/==\1/' requirements.txt > .venv/lowest.txt
	$(BIN)/python -m pip install --quiet --no-warn-conflicts --target .venv/lowest --requirement .venv/lowest.txt
	PYTHONPATH=$(CURDIR)/.venv/lowest $(PYTEST) -p no:platformdirs -m 'not slow and not browser'

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js: node_modules/.package-lock.json
	npm run --silent lint
	npm run --silent types

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

# Record the versions in .venv as the tested ones.
constraints:
	$(BIN)/python -m pip freeze --exclude segpanel | sed 's/+cpu$$//' > constraints.txt

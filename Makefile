# Every target sets up what it needs. It takes Python 3.11 or later, and Java 17 or 21.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
AIRFLOW := $(VENV)-airflow/bin/airflow

.PHONY: demo test test-servers lint format bench wheel

demo: $(READY)
	$(BIN)/basketlift demo

test: $(READY)
	$(BIN)/pytest -m "not servers and not reference"

# Real servers, a browser, and the public data sets; see docs/development.md.
test-servers: $(READY) $(AIRFLOW)
	BASKETLIFT_AIRFLOW=$(abspath $(AIRFLOW)) $(BIN)/pytest -m "servers or reference"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(READY)
	$(BIN)/pip install --quiet --constraint constraints.txt pyfim mlxtend rusket
	for name in mining kernel cross_validation transposition loading whole_runs accuracy scale; do $(BIN)/python benchmarks/$$name.py || exit; done

wheel: $(READY)
	$(BIN)/python -m build --wheel

$(READY): setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[demo,dev]"
	touch $@

$(AIRFLOW): jobs/dags/requirements.txt
	$(PYTHON) -m venv $(VENV)-airflow
	$(VENV)-airflow/bin/pip install --quiet --requirement $<
	touch $@

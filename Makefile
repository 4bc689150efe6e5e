PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(shell python$(PYTHON_VERSION) -c "" 2>/dev/null && echo python$(PYTHON_VERSION) || echo python3)
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --constraint requirements.lock
DEMO := env -u SWARMSWEEP_BROKER SWARMSWEEP_DB=demo/swarmsweep.db $(BIN)/swarmsweep

export PATH := $(PATH):$(CURDIR)/.tools/bin
# Modules are compiled when first used, and only once: the tests start hundreds of processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo quick test lint lock tools
.NOTPARALLEL:

help:
	@echo "make demo   run the quickstart study and write its report"
	@echo "make quick  run the tests that need no server, browser or long study: under a minute"
	@echo "make test   install what the tests need, then run the checks and the tests"
	@echo "make lint   run the checks alone: style, types and the direction of imports"
	@echo "make lock   move requirements.lock to the latest releases that pyproject.toml allows (needs uv)"

demo: .venv/installed
	@mkdir -p demo
	$(DEMO) run quickstart
	$(DEMO) report quickstart --out demo/report --force
	@echo "Open $$PWD/demo/report/index.html"

quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow" $(PYTEST_ARGS)

# Three processes, since many tests wait on a server or a lease. A library's idle threads would spin on their cores.
test: tools lint
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal $(PYTEST_ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers 2 swarmsweep
	$(BIN)/lint-imports --no-cache --no-logo

lock:
	uv pip compile --universal --upgrade --python-version $(PYTHON_VERSION) --all-extras --no-header --no-annotate pyproject.toml -o requirements.lock

tools: .venv/installed-dev
	@bash scripts/install-test-tools.sh

# pip, not python: a venv whose creation failed part way has the one without the other.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Python 3.14 or newer is needed. Name one: make PYTHON=/path/to/python ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(PIP_INSTALL) --editable '.[fast]'
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(PIP_INSTALL) --editable '.[dev,fast,ioh,peers]'
	@touch $@ .venv/installed

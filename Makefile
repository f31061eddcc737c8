PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-live test-ray lint setup

demo: setup
	$(BIN)/scaleenv demo

test: setup
	$(BIN)/pytest -n 2 --dist loadfile

# The notebooks, and installs from a wheel and a git URL.
test-slow: setup
	$(BIN)/pytest -n 2 --dist loadfile tests/slow

# Against real etcd, Kubernetes and Prometheus on loopback, which the first line installs.
test-live: setup
	$(BIN)/python -m benchmarks.programs
	$(BIN)/pytest tests/live

# Two Ray nodes on loopback, one of them killed midway.
test-ray: setup
	$(BIN)/pytest tests/distributed

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,kubernetes,multi-agent,multi-objective,offline,ray]'
	touch $@

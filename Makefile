# Needs only Python 3.11 or newer. Each target makes its own environment.
PYTHON ?= python3

.PHONY: demo test test-slow test-examples lint

demo: .venv-demo/.installed
	@.venv-demo/bin/python examples/local_model/demo.py

test: .venv/.installed
	PYTHONDONTWRITEBYTECODE= .venv/bin/pytest -n auto --maxprocesses 4 --dist worksteal -m "not slow"

test-slow: .venv/.installed
	PYTHONDONTWRITEBYTECODE= .venv/bin/pytest -n auto --maxprocesses 4 --dist worksteal -m slow

# The test of the Node example is skipped where there is no Node.
test-examples: .venv-examples/.installed
	if command -v node > /dev/null; then cd examples/node_program && npm install --silent --no-audit --no-fund; fi
	. .venv-examples/bin/activate && PYTHONDONTWRITEBYTECODE= pytest tests/examples -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/mypy .github/action

.venv-demo/.installed: INSTALL = .
.venv/.installed: INSTALL = .[dev]
.venv-examples/.installed: INSTALL = .[openai]
.venv-examples/.installed: REQUIREMENTS = --requirement examples/requirements.txt
.venv-examples/.installed: examples/requirements.txt
.venv-demo/.installed .venv/.installed .venv-examples/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '$(INSTALL)' $(REQUIREMENTS)
	touch $@

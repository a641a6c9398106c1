# Needs only Python 3.11 or newer. Each target makes its own environment.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/.installed
	@echo "Replaying a real model's recordings (SmolLM2-135M-Instruct) offline, under a gate"
	.venv-demo/bin/pytest -q examples/local_model --sop-record=none --sop-min-tsr=75%
	@echo "Running the bundled suites with their reference agents, which call no model"
	.venv-demo/bin/pytest -q --sop-suite=all --sop-agent=reference

test: .venv/.installed
	PYTHONDONTWRITEBYTECODE= .venv/bin/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/mypy .github/action

.venv-demo/.installed: INSTALL = .
.venv/.installed: INSTALL = .[dev]
.venv-demo/.installed .venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable '$(INSTALL)'
	touch $@

# Needs only Python 3.11 to 3.13. Everything else goes into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt

.PHONY: example test lint pins

example: .venv/installed
	$(BIN)/agreement run --config examples/support/agreement.toml

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --group dev --all-extras --universal --upgrade \
		--python-version 3.11 --no-annotate --no-header --quiet --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable ".[dask,s3]" --group dev
	touch $@

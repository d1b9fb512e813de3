# Needs only Python 3.11 to 3.14. Everything else goes into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt

.PHONY: example test test-oldest lint pins

example: .venv/installed
	$(BIN)/agreement run --config examples/support/agreement.toml

# Many tests start the command, which would compile itself each time where Python writes no bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q agreement_core flows schemas
	$(BIN)/pytest --numprocesses auto

# The same tests on the oldest version of each dependency that pyproject.toml allows.
test-oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python .venv .venv/oldest
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --resolution lowest-direct \
		--python .venv/oldest --output-file .venv/oldest/pins.txt
	$(BIN)/uv pip install --quiet --python .venv/oldest --constraint .venv/oldest/pins.txt \
		--editable ".[dask,s3]" --group dev
	.venv/oldest/bin/pytest --numprocesses auto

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

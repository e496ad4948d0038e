PYTHON ?= python3
BIN := .venv/bin
FOLDERS := agents audits cli games package reports scenarios sim support tables

.PHONY: demo test lint docs figures

demo: .venv/.has-core
	$(BIN)/bestreply run tug-of-war

test: .venv/.has-test
	$(BIN)/pytest -q -n 2

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p bestreply

docs: .venv/.has-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/manual
	@echo "Open build/manual/index.html"

figures: .venv/.has-test
	$(BIN)/python docs/figures.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# A strict editable install is a tree of links to the source, which editors and type checkers can
# follow. It knows only the files that it saw, so it is redone when the list of files changes.
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict --editable

.venv/files: FORCE | $(BIN)/pip
	@find $(FOLDERS) -type f -not -name '.*' -not -path '*/__pycache__/*' | sort > $@.new
	@cmp -s $@.new $@ || cp $@.new $@

.venv/.has-core: pyproject.toml .venv/files
	$(INSTALL) .
	touch $@

.venv/.has-%: pyproject.toml .venv/files
	$(INSTALL) '.[$*]'
	touch $@

FORCE:

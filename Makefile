PYTHON ?= python3
BIN := .venv/bin
FOLDERS := agents audits cli games reports scenarios sim tables

.PHONY: demo test lint

demo: .venv/.has-core
	$(BIN)/bestreply run tug-of-war

test: .venv/.has-test
	$(BIN)/pytest -q -n 2

# mypy cannot see the package-dir mapping, so it checks the folders through links.
lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typing/bestreply
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/typing/bestreply/$$folder; done
	MYPYPATH=build/typing $(BIN)/mypy -p bestreply

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@

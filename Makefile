PYTHON ?= python3
PORT ?= 4200
BIN := .venv/bin
INSTALLED := .venv/installed
WITHOUT_TOOLS := .venv/installed-without-tools

# Else pyright's launcher asks the package index for a newer version.
export PYRIGHT_PYTHON_IGNORE_WARNINGS := 1

.PHONY: install demo test lint bench server

install: $(INSTALLED)

$(INSTALLED): EXTRAS := [test]
$(INSTALLED) $(WITHOUT_TOOLS): pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --editable ".$(EXTRAS)"
	touch $@ $(WITHOUT_TOOLS)

demo: $(WITHOUT_TOOLS)
	$(BIN)/affordex demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/pyright

bench: install
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[bench]"
	for name in build search index features labels evaluate score runs scale gpu; do $(BIN)/python benchmarks/$${name}_speed.py || exit; done
	$(BIN)/python benchmarks/frames.py

server: install
	$(BIN)/affordex flows --port $(PORT)

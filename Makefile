# `make run` and `make test` need only Python 3.11 or newer. Each sets up .venv as far as it needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

.PHONY: run test lint pins clean

# Options go in ARGS, as in `make run ARGS="--port 9000"`.
run: $(VENV)/run.done
	@exec $(BIN)/sayso serve $(ARGS)

test: $(VENV)/test.done
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/train.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# After a change to the dependencies in pyproject.toml. Needs uv. ARGS=--upgrade renews all.
pins:
	$(PIN) $(ARGS) pyproject.toml --group dev --output-file requirements/test.txt
	$(PIN) pyproject.toml --constraints requirements/test.txt --output-file requirements/run.txt

clean:
	rm -rf $(VENV) dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(VENV)/run.done: requirements/run.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Sayso needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	@echo "Installing the dependencies, which takes a minute or two, once."
	$(BIN)/pip install --quiet --no-deps --requirement requirements/run.txt --editable .
	@touch $@

$(VENV)/test.done: $(VENV)/run.done requirements/test.txt
	$(BIN)/pip install --quiet --no-deps --requirement requirements/test.txt
	@touch $@

# PyTorch is large. Only `sayso train`, its tests and the type check need it.
$(VENV)/train.done: $(VENV)/test.done requirements/train.txt
	$(BIN)/pip install --quiet --constraint requirements/test.txt --requirement requirements/train.txt
	@touch $@

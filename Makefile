# `make run` and `make test` need only Python. Each sets up .venv as far as it needs.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
PIN := uv pip compile --quiet --universal --python-version $(VERSION) --no-header --no-annotate
IS_RIGHT_PYTHON := -V 2>/dev/null | grep -qF 'Python $(VERSION).'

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

$(VENV)/run.done: requirements/run.txt pyproject.toml .python-version
	@$(PYTHON) $(IS_RIGHT_PYTHON) || { echo 'Sayso needs Python $(VERSION): get it with `uv python install $(VERSION)`, or name it, as in `make run PYTHON=/path/to/python$(VERSION)`.' >&2; exit 1; }
	@$(BIN)/python $(IS_RIGHT_PYTHON) || $(PYTHON) -m venv --clear $(VENV)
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

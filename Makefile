PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/installed
DEVELOPMENT := .venv/installed-dev

# The pins are complete, so pip has nothing to resolve. Compiling every module would take most of
# its time, and few are ever imported: Python compiles those on first use, and must keep them.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: sweep test lint install benchmark

sweep: $(RUNTIME)
	$(BIN)/dominosweep run configs/boards_small.toml

test: $(DEVELOPMENT)
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(DEVELOPMENT)
	$(BIN)/python -m pip check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(DEVELOPMENT)
	@$(BIN)/python -m benchmarks

# Compiled ahead, the commands start quickly even where Python may not write its own bytecode.
install: $(DEVELOPMENT)
	$(BIN)/python -m compileall -q -j 0 -x '/tests/' .venv/lib

# The project, its dependencies and its build backend.
$(RUNTIME): pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one with: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --requirement requirements.txt
	$(INSTALL) --no-build-isolation --editable .
	touch $@

# The extras, the test servers and the linters.
$(DEVELOPMENT): $(RUNTIME) requirements-dev.txt
	$(INSTALL) --requirement requirements-dev.txt
	touch $@

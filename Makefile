PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo install test test-model lint

demo: install
	$(BIN)/orchestrator run --model embedded --workspace examples \
	  "Add up revenue by region, chart it, and write a one-line thank-you to the best region"

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/python -m compileall -q orchestrator workers
	$(BIN)/pytest -q -n 2 --dist worksteal -rfEs -m "not real_model"

test-model: .venv/installed-dev
	$(BIN)/pytest -q -rfEs -m real_model tests/models

# mypy and import-linter look for the package's parts inside it, where only a built wheel has them.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	ln -sfn ../workers orchestrator/workers
	$(BIN)/mypy && $(BIN)/lint-imports; status=$$?; rm orchestrator/workers; exit $$status

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one with PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev,mysql,otel,postgres,ray]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
CONFIG ?= $(if $(wildcard askfirst.toml),askfirst.toml,examples/askfirst.toml)
SERVERS := .venv/mcp-servers

.PHONY: demo run test test-postgres mcp-servers crashes lint bench real-model docs translations

demo: .venv/installed
	$(BIN)/askfirst demo

run: .venv/installed
	$(BIN)/askfirst run --config $(CONFIG)

test: .venv/installed-dev mcp-servers
	$(BIN)/pytest -n auto -rs

# The same tests of the bot, with its own records in PostgreSQL.
test-postgres: .venv/installed-dev mcp-servers
	ASKFIRST_TEST_DATABASE=postgres $(BIN)/pytest -n auto -rs

# Other people's MCP servers, for the tests. Without npm, the tests that need its two are skipped.
mcp-servers: $(SERVERS)/sdk1/installed $(if $(shell command -v npm),$(SERVERS)/npm/installed)

# 1,000 random kills of the real process, on SQLite.
crashes: .venv/installed-dev
	$(BIN)/python tests/support/random_kills.py

# Static tools cannot follow the folders' mapping into `askfirst`, so they get a view made of links.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .view && mkdir -p .view/askfirst
	cd .view/askfirst && ln -s ../../askfirst/__init__.py ../../askfirst/sources.py ../../askfirst/language ../../bot ../../tools ../../storage .
	$(BIN)/mypy
	cd .view && ../$(BIN)/lint-imports --no-cache --no-logo ../pyproject.toml

bench: .venv/installed-dev
	$(BIN)/python benchmarks/run.py

# An unscripted model drives the bot. MODEL is a GGUF file, or a server's address.
real-model: .venv/installed-dev
	$(BIN)/python benchmarks/real_model/run.py $(MODEL) $(ARGS)

# Add new messages to the catalogues, and drop those that are gone.
translations: .venv/installed-dev
	$(BIN)/python tests/support/catalog.py

docs: .venv/installed-dev
	$(BIN)/python docs/reference.py
	$(BIN)/python docs/screenshot.py

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "askfirst needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

$(SERVERS)/sdk1/installed: tests/support/mcp_pins/requirements.txt | .venv/installed
	$(BIN)/python -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(SERVERS)/npm/installed: tests/support/mcp_pins/package.json | .venv/installed
	rm -rf $(@D) && mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && npm install --loglevel=error --ignore-scripts --no-audit --no-fund --no-package-lock
	touch $@

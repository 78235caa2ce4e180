# Needs Python 3.11 or later, git and make. All else is installed into .venv, and the Temporal server into the user's cache.
PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
MARKS = not slow
# Many tests wait for a timeout, so this suits two cores.
JOBS = 4
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet
FETCH_TEMPORAL := $(BIN)/python -c 'from doggedly.host.stack.binary import temporal_binary; temporal_binary()'

.PHONY: install demo test test-fast test-all test-live bench chaos programs runners histories lint lock

install: .venv/installed

demo: install
	$(BIN)/doggedly demo

test: install $(if $(shell command -v npm),runners)
	$(FETCH_TEMPORAL)
	$(BIN)/pytest -n $(JOBS) -m "$(MARKS)" $(ARGS)

# The pure tests, and the workflows with stand-in activities. These compute more than they wait.
test-fast: JOBS = 2
test-fast: install
	$(FETCH_TEMPORAL)
	$(BIN)/pytest -n $(JOBS) --dist worksteal -m "(unit or workflow) and not slow" --strict-layers \
		--hypothesis-profile fast $(ARGS)

test-all: MARKS =
test-all: programs test

# The JavaScript test runners that the suite gate's tests drive, and GitHub's description of its API.
RUNNERS := jest@29.7.0 mocha@11.7.5 vitest@3.2.4 @vitest/coverage-v8@3.2.4 vite@6.4.1 c8@10.1.3 yarn@1.22.22 \
	@octokit/openapi@24.0.0
runners: .programs/runners/installed

.programs/runners/installed: Makefile
	npm install --prefix $(@D) --no-audit --no-fund --no-package-lock --save-exact --ignore-scripts $(RUNNERS)
	touch $@

# The agent programs that the slow tests drive. Copilot CLI and OpenCode need Node.js.
COPILOT := 1.0.102
OPENCODE := 1.19.5
OPENHANDS := 1.16.0
programs: .programs/copilot-$(COPILOT)-opencode-$(OPENCODE) .programs/openhands-$(OPENHANDS)

.programs/copilot-%:
	npm install --prefix .programs/node --no-audit --no-fund --no-package-lock --save-exact --ignore-scripts \
		@github/copilot@$(COPILOT) opencode-ai@$(OPENCODE)
	@# This script starts OpenCode, which makes folders in HOME.
	env -i PATH="$$PATH" HOME="$(CURDIR)/.programs/home" node .programs/node/node_modules/opencode-ai/postinstall.mjs
	touch $@

.programs/openhands-%: | install
	$(BIN)/python -P tests/support/openhands_python.py $(CURDIR)/.programs/openhands
	.programs/openhands/bin/uv pip install --quiet --python .programs/openhands/bin/python openhands==$*
	touch $@

# Calls real models with your own keys or logins, which costs money: make test-live AGENTS="claude_code raw_api"
test-live: install
	$(if $(AGENTS),,$(error Name the agents to pay for: make test-live AGENTS="claude_code raw_api"))
	LIVE_AGENTS="$(AGENTS)" $(BIN)/pytest tests/live $(ARGS)

# Each figure is a ratio to a baseline of the same run. For some of them only: make bench BENCHMARKS="overhead startup"
BENCHMARKS = overhead growth parallel recovery suite_gate many_runs fetches steps crowd checkpoint sandbox startup opening
bench: install
	@set -e; for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py; done

# Breaks a stack of its own while runs are open: make chaos ARGS="--seed 7 --faults 40"
chaos: install
	$(BIN)/python -m benchmarks.chaos $(ARGS)

# Adds the history of each whole-run test and workflow test that this version has none of.
histories: install
	RECORD_HISTORIES=1 $(BIN)/pytest -n $(JOBS) -m "(stack or workflow) and not slow" tests/e2e tests/workflows $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the pins that still fit pyproject.toml. `make lock ARGS=--upgrade` takes the newest versions.
lock: | $(BIN)/pip
	$(PIP) uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --quiet \
		--no-annotate --custom-compile-command 'make lock' --output-file requirements.lock $(ARGS)

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(PIP) --requirement requirements.lock --editable '.[dev]'
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

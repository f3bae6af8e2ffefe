PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# On every core and without the libraries' own tests, this takes a fraction of pip's time. Some files never compile.
COMPILE = $(BIN)/python -m compileall -qq -j0 -x /tests/ $(VENV)/lib $(PACKAGES) >/dev/null 2>&1 || true
PACKAGES := analysis cli core frontend mturk prolific server simulation turing
# Without torch, mypy cannot know its types. CI has it.
WITHOUT_TORCH := --ignore-missing-imports --allow-subclassing-any --allow-untyped-decorators --no-warn-return-any

.PHONY: pilot test lint links reference torch chromium bench bench-commands bench-pictures calibration crowd drills rehearsals models-table

pilot: $(VENV)/installed
	@$(BIN)/attention-mnist pilot $(ARGS)

test: $(VENV)/installed-dev links chromium
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/installed-dev links node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(if $(wildcard $(VENV)/lib/*/site-packages/torch),,$(WITHOUT_TORCH)) $(addprefix --package attention_mnist.,$(PACKAGES))
	node_modules/.bin/eslint --max-warnings 0 frontend analysis/report

# The editable install maps attention_mnist.core to core/ with an import hook, which editors and mypy cannot run.
# pyproject.toml points them at these links instead.
links:
	@mkdir -p build/typing/attention_mnist
	@for name in $(PACKAGES); do ln -sfn ../../../$$name build/typing/attention_mnist/$$name; done

# The manual's pages that are written from the declarations.
reference: $(VENV)/installed
	$(BIN)/python -m attention_mnist.cli.reference docs

torch: $(VENV)/installed-torch

# Full-size runs. Those on MNIST and EMNIST read them from ATTENTION_MNIST_DATA, or download them.
# PUBLISHED is the authors' mnist.json.
bench: $(VENV)/installed-dev chromium
	.ci/with-postgres $(BIN)/python -m benchmarks.serving $(ARGS)
	.ci/with-postgres $(BIN)/python -m benchmarks.admission
	$(BIN)/python -m benchmarks.page

bench-commands: $(VENV)/installed-dev
	.ci/with-postgres $(BIN)/python -m benchmarks.commands $(ARGS)

bench-pictures: $(VENV)/installed-dev chromium
	$(BIN)/python -m benchmarks.glimpses
	$(BIN)/python -m benchmarks.pictures
	$(BIN)/python -m benchmarks.picture_exports
	$(BIN)/python -m benchmarks.maps

calibration: $(VENV)/installed-dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.calibration
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.experiments $(if $(PUBLISHED),--published $(PUBLISHED))
	$(BIN)/python -m benchmarks.conditions

crowd: $(VENV)/installed-torch
	$(BIN)/python -m benchmarks.crowd

drills: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.drills $(ARGS)

rehearsals: $(VENV)/installed
	$(BIN)/python -m benchmarks.rehearsal

models-table: $(VENV)/installed-torch
	$(BIN)/python -m benchmarks.models_table $(PUBLISHED)

chromium: $(VENV)/installed-dev
	@if command -v chromium >/dev/null || command -v chromium-browser >/dev/null; then :; \
	elif grep -qs '^ID=debian' /etc/os-release && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium; \
	else $(BIN)/playwright install chromium; fi

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	@echo "Setting up $(VENV). This happens once." >&2
	@$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/installed: pyproject.toml | $(BIN)/python
	@$(PIP) --editable .
	@$(COMPILE)
	@touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	@$(PIP) --editable '.[$*]'
	@$(COMPILE)
	@touch $@ $(VENV)/installed

node_modules/installed: package.json
	@command -v npm >/dev/null || { echo "ESLint needs Node.js 18.18 or newer, and npm. On Debian: apt-get install npm" >&2; exit 1; }
	@npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel error
	@touch $@

# Every target sets up what it needs in .venv and .tools. `make help` lists them.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
JOBS ?= 2

BIN := $(abspath $(VENV))/bin
RUN := PATH="$(BIN):$(CURDIR)/.tools/bin:$$PATH"
INSTALL := "$(BIN)/uv" pip install --quiet --compile-bytecode --python "$(BIN)/python" --constraint requirements.lock
METADATA := pyproject.toml settings.ini setup.py requirements.lock
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
RERUN ?= 1
MEASURE := $(ONE_THREAD) MMLIT_RERUN=$(RERUN) $(if $(DATA),MMLIT_DATA="$(abspath $(DATA))")
EXTRAS = $(shell sed -n '/^\[extras\]/,$$s/^\([a-z0-9]*\) *=.*/\1/p' settings.ini | paste -sd, -)
SAVE := $(RUN) python nbs/_tools/run.py

.PHONY: help demo test lab docs check-docs readme run export format lint reproduce benchmark setup lock clean

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

demo: $(VENV)/.runtime ## Compare models on Spambase, and save the learned curve
	@$(RUN) mmlit demo

test: $(VENV)/.dev ## Run tests/ and every notebook; ARGS="-k svm" goes to pytest
	@$(ONE_THREAD) $(RUN) pytest -n $(JOBS) --dist worksteal $(ARGS)

lab: $(VENV)/.lab ## Open the explorers in JupyterLab
	@$(RUN) jupyter lab --ServerApp.root_dir=. $(if $(filter 0,$(shell id -u)),--allow-root) $(ARGS) \
		nbs/tutorials/04_explorers.ipynb

docs: $(VENV)/.dev .tools/bin/quarto .tools/katex ## Build the site into _docs; NB="nbs/..." redoes just those pages
	@$(RUN) python nbs/_tools/build.py site --jobs $(JOBS) $(NB)

check-docs: docs ## Build the site, then check its links, maths and layout
	@$(RUN) pytest -n $(JOBS) -m site tests/test_site.py $(ARGS)

readme: $(VENV)/.dev .tools/bin/quarto ## Write README.md from nbs/index.ipynb
	@$(RUN) python nbs/_tools/build.py readme $(ARGS)

run: $(VENV)/.dev ## Run the notebooks NB="nbs/..." and store their outputs
	$(if $(NB),,$(error Name a notebook, as in: make run NB=nbs/index.ipynb))
	@$(SAVE) $(NB)

export: $(VENV)/.dev ## Write mmlit/ from the notebooks
	@find mmlit -name '*.py' -delete
	@$(RUN) nbdev-export

format: $(VENV)/.dev ## Sort imports and format notebooks and tests
	@$(RUN) ruff check --quiet --select I --fix-only
	@$(RUN) ruff format

lint: $(VENV)/.dev ## Run ruff on everything and mypy on the package
	@$(RUN) ruff check
	@$(RUN) ruff format --check
	@$(RUN) mypy

reproduce: $(VENV)/.dev ## Rerun the paper's experiments; DATA=folder adds the data sets in it
	@$(MEASURE) $(SAVE) $(or $(NB),nbs/experiments/*.ipynb)

benchmark: $(VENV)/.bench ## Rerun the benchmarks; takes DATA=folder, NB="nbs/..." for just some, and RERUN=all
	@$(MEASURE) $(SAVE) $(or $(NB),nbs/benchmarks/*.ipynb)

setup: $(VENV)/.dev ## Only install the package, its extras and the development tools

lock: $(VENV)/bin/uv ## Bring requirements.lock in line with the requirements; ARGS=--upgrade renews it
	@"$(BIN)/uv" pip compile --quiet pyproject.toml --all-extras --group dev --group bench --universal \
		--python-version 3.11 --no-annotate --custom-compile-command "make lock" --output-file requirements.lock $(ARGS)

clean: ## Remove the environment, the tools and everything built
	rm -rf .venv .tools _docs _proc build dist mmlit.egg-info .mypy_cache .pytest_cache .ruff_cache

$(VENV)/bin/uv:
	$(if $(PYTHON),,$(error mmlit needs Python 3.11 or later. Name one, as in: make demo PYTHON=/path/to/python))
	@echo "Creating $(VENV)"
	@$(PYTHON) -m venv "$(VENV)"
	@"$(BIN)/python" -m pip install --quiet --disable-pip-version-check "uv>=0.7"

$(VENV)/.runtime: $(METADATA) | $(VENV)/bin/uv
	@echo "Installing mmlit"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.lab: $(METADATA) | $(VENV)/bin/uv
	@echo "Installing mmlit and JupyterLab"
	@$(INSTALL) --editable . --group lab
	@touch $@

$(VENV)/.dev: $(METADATA) | $(VENV)/bin/uv
	@echo "Installing mmlit, its extras and the development tools"
	@$(INSTALL) --editable ".[$(EXTRAS)]" --group dev
	@touch $@

$(VENV)/.bench: $(VENV)/.dev
	@echo "Installing the benchmarks' rivals"
	@$(INSTALL) --group bench
	@touch $@

.tools/bin/quarto: | $(VENV)/bin/uv
	@$(RUN) sh nbs/_tools/install.sh quarto

.tools/katex:
	@sh nbs/_tools/install.sh katex

# make demo | test | unit | lint | scenario NAME=slurm | bench | docs | setup

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
LAB := $(AS_ROOT) $(CURDIR)/tests/lab/lab
LAB_PACKAGES := debian-archive-keyring gcc iproute2 libc6-dev mmdebstrap openssh-client procps systemd-container
SCENARIOS := $(sort $(patsubst tests/molecule/%/molecule.yml,%,$(wildcard tests/molecule/*/molecule.yml)))
export PATH := $(BIN):$(PATH)
export PYTHONWARNINGS := ignore:DSA is deprecated

.PHONY: demo test unit lint scenario scenarios bench docs setup lab-packages

demo:
	@echo "This installs Ansible into .venv, and with apt whichever of these are missing:"
	@echo "  $(LAB_PACKAGES)"
	@echo "It needs root to boot six hosts in namespaces. They have no route out, and keep to /var/{cache,lib}/gpufleet-lab."
	@$(MAKE) --no-print-directory setup lab-packages
	@$(AS_ROOT) tests/lab/demo $(if $(KEEP),--keep)

# A lab keeps about one core busy, so the quick checks run beside it.
test: setup lab-packages
	@$(MAKE) --no-print-directory --jobs=2 scenarios lint unit

scenarios:
	@set -e; for name in $(SCENARIOS); do $(MAKE) --no-print-directory scenario NAME=$$name; done

lint: setup
	ruff check
	ruff format --check
	mypy
	ansible-lint --offline

unit: setup
	@command -v gcc >/dev/null || tests/lab/install-packages gcc libc6-dev
	pytest -q

scenario: setup lab-packages
	$(if $(filter $(NAME),$(SCENARIOS)),,$(error Set NAME to one of: $(SCENARIOS)))
	$(LAB) up $(NAME)
	@trap '$(LAB) down' EXIT; trap exit INT TERM; \
	$(LAB) run env 'MOLECULE_GLOB=tests/molecule/*/molecule.yml' molecule -c tests/molecule/base.yml test -s $(NAME)

bench: setup lab-packages
	$(LAB) up slurm
	@trap '$(LAB) down' EXIT; trap exit INT TERM; $(LAB) run env PYTHONPATH=tests python tests/bench/preflight.py

docs: setup
	python tools/variables_page.py > docs/variables.md

setup: .venv/installed

.venv/installed: requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; set PYTHON.")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || tests/lab/install-packages python3-venv
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements-dev.txt
	@touch $@

lab-packages:
	@tests/lab/install-packages $(LAB_PACKAGES)

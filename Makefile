# make demo | test | test-all | test-cores | unit | lint | galaxy | browser | awx | ee | scenario NAME=slurm | faults | mutants | bench | docs | setup

# Debian's build runs Ansible about a sixth faster than a plain one, such as pyenv's.
PYTHON ?= $(shell /usr/bin/python3 -c 'import sys; sys.version_info < (3, 11) or print(sys.executable)' 2>/dev/null | grep . || echo python3)
BIN := $(CURDIR)/.venv/bin
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
LAB := $(AS_ROOT) $(CURDIR)/tests/lab/lab
LAB_PACKAGES := debian-archive-keyring gcc iproute2 libc6-dev mmdebstrap openssh-client procps systemd-container
EVERY_SCENARIO := $(sort $(patsubst tests/molecule/%/molecule.yml,%,$(wildcard tests/molecule/*/molecule.yml)))
# With these, `make test` would pass half an hour.
EXTRA_SCENARIOS := $(filter slurm24% slurm26 hyperpod-eks,$(EVERY_SCENARIO))
# slurm's tree is the quickest to build, so it goes first.
SCENARIOS := slurm $(filter-out slurm $(EXTRA_SCENARIOS),$(EVERY_SCENARIO))
PROFILES := slurm-static slurm24 slurm-site slurm26 kubernetes openpai hyperpod conductor
SEED := 1
CHECKS := lint unit galaxy browser
PART = tests/tabulate --part $(MAKE) --no-print-directory
TEST_PATH := PYTHONPATH=tests:playbooks/collections
export PATH := $(BIN):$(PATH)
export PYTHONWARNINGS := ignore:DSA is deprecated

.PHONY: demo test test-all test-cores unit lint galaxy browser awx scenario scenarios beside-the-lab faults bench docs setup
.PHONY: ee mutants prometheus lab-packages browser-packages slurm-trees

demo:
	@echo "This installs Ansible into .venv, and with apt whichever of these are missing:"
	@echo "  $(LAB_PACKAGES)"
	@echo "It needs root to boot six hosts in namespaces. They have no route out, and keep to /var/{cache,lib}/gpufleet-lab."
	@$(MAKE) --no-print-directory setup lab-packages
	@$(AS_ROOT) tests/lab/demo $(if $(KEEP),--keep)

# A lab keeps about one core busy, so the rest runs beside it, and yields to it.
test: lab-packages browser-packages
	@$(MAKE) --no-print-directory --jobs=2 prometheus slurm-trees
	@tests/tabulate $(MAKE) --no-print-directory --jobs=2 scenarios beside-the-lab ONLY="not extended"

test-all: prometheus lab-packages browser-packages
	@tests/tabulate $(MAKE) --no-print-directory --jobs=2 scenarios beside-the-lab EXTRA_SCENARIOS= CHECKS="$(CHECKS) awx ee"

# These need no .venv, so they are built while pip waits for the network.
slurm-trees: lab-packages
	$(AS_ROOT) $(PYTHON) tests/lab/lab build slurm slurm24

beside-the-lab:
	nice $(LAB) build $(SCENARIOS)
	+@set -e; for part in $(CHECKS); do nice $(PART) --jobs=1 $$part; done

scenarios:
	+@set -e; for name in $(SCENARIOS); do $(PART) scenario NAME=$$name; done
	+@$(PART) faults PROFILES=slurm24 FAULTS=--sample

lint: setup
	ruff check
	ruff format --check
	mypy
	ansible-lint --offline

unit: setup prometheus
	@command -v gcc >/dev/null || tests/lab/install-packages gcc libc6-dev
	pytest -q

# Given a wildcard, Molecule looks for a scenario called default, and logs its absence as CRITICAL.
scenario: setup lab-packages prometheus
	$(if $(filter $(NAME),$(EVERY_SCENARIO)),,$(error Set NAME to one of: $(EVERY_SCENARIO)))
	$(LAB) up $(NAME)
	@trap '$(LAB) down' EXIT; trap exit INT TERM; \
	$(LAB) run env MOLECULE_GLOB=tests/molecule/$(NAME)/molecule.yml 'PYTEST_ADDOPTS=-m "$(ONLY)"' \
		molecule -c tests/molecule/base.yml test -s $(NAME)

faults: setup lab-packages
	@trap '$(LAB) down' EXIT; trap exit INT TERM; failed=0; \
	for profile in $(PROFILES); do \
		$(LAB) up $$profile && $(LAB) run env $(TEST_PATH) python -m faults --seed $(SEED) $(FAULTS) || failed=1; \
	done; exit $$failed

mutants: setup
	PYTHONPATH=tests python -m mutants $(ONLY)

bench: setup lab-packages browser-packages
	@trap '$(LAB) down' EXIT; trap exit INT TERM; missed=0; \
	for pair in slurm:preflight slurm-static-configless:slurm_scale slurm-wide:adding kubernetes:drain; do \
		$(LAB) up $${pair%:*} && $(LAB) run env $(TEST_PATH) python tests/bench/$${pair#*:}.py || missed=1; \
	done; $(LAB) down; \
	for name in layout growth inventory page search hosts rolling scaling; do $(TEST_PATH) python tests/bench/$$name.py || missed=1; done; exit $$missed

docs: setup
	python tools/write_docs.py

galaxy: setup
	python tools/galaxy_checks.py

browser: setup browser-packages
	pytest -q tests/browser

awx: setup
	pytest -q tests/awx

ee: setup
	@tests/lab/install-packages buildah crun debian-archive-keyring gcc libc6-dev mmdebstrap
	$(AS_ROOT) $(BIN)/python -B -m pytest -q -p no:cacheprovider tests/ee

test-cores: setup
	@set -e; for core in oldest newest; do tests/with-core $$core unit scenario NAME=slurm; done

setup: .venv/installed

.venv/installed: requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; set PYTHON.")'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || tests/lab/install-packages python3-venv
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements-dev.txt
	@touch $@

prometheus: setup
	@test -e $(BIN)/prometheus || tests/install-prometheus $(BIN)

lab-packages:
	@tests/lab/install-packages $(LAB_PACKAGES)

browser-packages:
	@tests/lab/install-packages chromium fonts-dejavu-core

# Each development target sets up what it needs in .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
BASE := $(VENV)/base.stamp
DEV := $(VENV)/dev.stamp
NATIVE := $(shell find agent/csi_agent/native -name '*.[ch]' -o -name build.py)
SCRIPTS = $(shell git grep -lIE '^.!(/usr/bin/env |/bin/)(ba)?sh' -- ':!*.py' ':!*.md')
# systemd-python has no wheel: without libsystemd's headers its tests skip.
SYSTEMD_EXTRA = $(shell pkg-config --exists libsystemd 2>/dev/null && echo ,systemd)

.PHONY: demo test lint bench fuzz models install uninstall

demo: $(BASE)
	$(BIN)/python demo/demo.py

test: $(DEV)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	shellcheck $(SCRIPTS)

bench: $(VENV)/peers.stamp
	$(BIN)/python benchmarks/measure.py $(ARGS)

fuzz: $(DEV)
	FUZZ_INPUTS=1000000 $(BIN)/python -m pytest $(shell git grep -l FUZZ_INPUTS tests) $(ARGS)

models: $(DEV)
	$(BIN)/csi-agent train --method meta --task count --seed 0 --out models/default.tflite

install uninstall:
	systemd/install.sh $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(BASE): setup.cfg setup.py $(NATIVE) | $(BIN)/pip
	$(PIP) --editable .
	touch $@

$(DEV): setup.cfg constraints.txt | $(BASE)
	$(PIP) --editable '.[dev,network,train,plot$(SYSTEMD_EXTRA)]'
	touch $@

$(VENV)/peers.stamp: benchmarks/peers.txt | $(DEV)
	$(PIP) --no-deps --requirement $<
	touch $@

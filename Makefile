PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
ARGS ?=

.PHONY: help setup train test lint bench accuracy table1 table1-quick final-system bottleneck-tables best

help:  ## list the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-19s%s\n", $$1, $$2}' Makefile
	@echo 'Training targets use synthetic data unless you name other data: make table1 ARGS="data=tut2017"'

setup: $(VENV)/.installed  ## create .venv and install asc in it

train: setup  ## train TNMF-AS on the synthetic demo
	$(BIN)/python train.py model=tnmf_as data.fold=1 $(ARGS)

test: $(VENV)/.installed-dev  ## run the tests
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev  ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-bench  ## time asc beside its peers
	$(BIN)/python -m benchmarks $(ARGS)

accuracy: setup  ## hold the README's accuracy figures to floors, on the real data at ASC_TEST_DATA
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

table1: setup  ## the NMF paper's Table 1 at its settings, with the report
	$(BIN)/python train.py experiment=table1 output_dir=outputs/table1 $(ARGS)

table1-quick: setup  ## Table 1's rows with small dictionaries and one seed, in minutes
	$(BIN)/python train.py experiment=table1_quick output_dir=outputs/table1-quick $(ARGS)

final-system: setup  ## the NMF paper's fused final system, with the report
	$(BIN)/python train.py experiment=final_system output_dir=outputs/final-system $(ARGS)

bottleneck-tables: setup  ## the bottleneck paper's Tables 1 to 5, with one report
	for table in 1 2 3 4 5; do \
	  $(BIN)/python train.py experiment=bottleneck_table$$table data=mixtures output_dir=outputs/bottleneck $(ARGS) || exit; \
	done

best: setup  ## cross-validate the most accurate recipe, then fit it on everything
	$(BIN)/python train.py experiment=best output_dir=outputs/best $(ARGS)

# The version is checked first, because a venv keeps its first interpreter even when it is made again with another.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("asc needs Python 3.11 to 3.13. Name one: make setup PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --editable ".[$*]"
	touch $@

# Every target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
RUN := runs/quickstart

.PHONY: install quickstart test test-gpu lint docs fuzz bench bench-gpu results check-defaults

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt pip
	$(BIN)/pip install --quiet --constraint constraints.txt $(PIP_OPTIONS) --editable '.[dev]'
	touch $@

quickstart: install
	rm -rf $(RUN)
	$(BIN)/relzoo fit --preset fcgcn/sample --trainer.default_root_dir $(RUN)
	$(BIN)/relzoo test --ckpt_path $(RUN)/best.ckpt
	head -n 3 relzoo/data/sample_files/test.jsonl | $(BIN)/relzoo predict $(RUN) -

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/mkdocs build --quiet

fuzz: install
	RELZOO_FUZZ_CASES=2000 $(BIN)/pytest tests/formats/test_fuzz.py

test-gpu: install
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch finds no GPU')"
	$(BIN)/pytest tests/integration/test_devices.py tests/optim

# For example: make bench OPTIONS="--data DIRECTORY --only baseline"
bench: install
	$(BIN)/python -m benchmarks $(OPTIONS)

bench-gpu: test-gpu
	$(BIN)/python -m benchmarks.gpu $(OPTIONS)

results: install
	$(BIN)/python -m benchmarks.results

# The main job with every default: it downloads SemEval, GloVe (2 GB) and Stanza's English model.
check-defaults: install
	rm -rf runs/defaults
	$(BIN)/relzoo fit --preset fcgcn/semeval --trainer.default_root_dir runs/defaults
	$(BIN)/relzoo test --ckpt_path runs/defaults/best.ckpt
	$(BIN)/relzoo predict runs/defaults --text "The <e1>fire</e1> was started by a <e2>spark</e2>."

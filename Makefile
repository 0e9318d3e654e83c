PYTHON ?= python3
BIN := .venv/bin

# One task of each category.
TOUR := erf_gelu_encoder add_channel_bias tanh_speech_gate softmax_attention layernorm_encoder maxpool_resnet_stem \
        conv_depthwise_3x3 matmul_attention_scores reducemean_spatial transpose_attention_heads \
        greater_score_threshold roialign_box_head
BLOCKS := inverted_mobilenetv2_56 c2f_yolov8n_backbone attention_minilm_masked ffn_gelu_minilm
SOLVER = $(if $(MODEL),--solver moka --model '$(MODEL)' $(if $(API_BASE),--api-base '$(API_BASE)'),--solver library)
ifndef OUT
OUT := runs/$(shell date +%Y%m%d-%H%M%S)
endif

.PHONY: run run-operators graph-kernel test test-slow lint lock system-packages

run: .venv/.runtime
	@$(MAKE) --no-print-directory --jobs 2 OUT='$(OUT)' run-operators $(if $(MODEL),,graph-kernel)
ifndef MODEL
	@echo; echo "Next, blocks of several layers, against ONNX Runtime."
	$(BIN)/mkb run --solver library --engine onnxruntime --tasks $(BLOCKS) --out '$(OUT)-blocks'
	@echo; echo "Next, a whole network, tuned inside ONNX Runtime. See examples/network."
	$(BIN)/python examples/network/write_model.py '$(OUT)-network.onnx'
	$(BIN)/mkb optimize '$(OUT)-network.onnx' --engine onnxruntime --tune-seconds 0 --out '$(OUT)-network' --force
	@echo; echo "Last, a replay of MoKA speeding up a model's own first kernel. See examples/moka."
	$(BIN)/mkb run --solver moka --model replay:examples/moka --out '$(OUT)-replay'
endif

run-operators: .venv/.runtime
	MKB_MODELS='$(if $(API_BASE),,$(filter-out replay:%,$(MODEL)))' $(BIN)/mkb serve --port 0 -- \
	  $(BIN)/mkb run $(SOLVER) --tasks $(TOUR) --out '$(OUT)'

graph-kernel: .venv/.runtime
	@$(BIN)/python examples/network/compile_kernel.py

# One worker more than there are cores, since tests also wait: for servers, for timeouts and for their turn to time.
WORKERS ?= $(shell expr $$(nproc) + 1)
PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --maxprocesses 4 --dist loadfile $(if $(KEEP_IN),--keep-in='$(KEEP_IN)')
SLOW := sweep or system or pytorch
TIER ?= ($(SLOW)) and not exhaustive

test:
	@$(MAKE) --no-print-directory --jobs 2 .venv/.dev system-packages
	$(PYTEST) -m 'not ($(SLOW) or exhaustive)'

test-slow:
	@$(MAKE) --no-print-directory --jobs 2 .venv/.train system-packages
	$(PYTEST) -m '$(TIER)'

system-packages:
	tests/system-packages.sh

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	find src/mkb/native src/mkb/engines kernel_library examples/tutorial tests benchmarks -name '*.[ch]pp' | xargs $(BIN)/clang-format --dry-run --Werror

# Needs uv.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
lock:
	echo torch | $(LOCK) pyproject.toml --extra dev --extra ncnn --excludes /dev/stdin -o requirements/dev.txt
	$(LOCK) pyproject.toml --constraint requirements/dev.txt -o requirements/runtime.txt
	echo torch | $(LOCK) pyproject.toml --extra train --extra torch --excludes /dev/stdin --constraint requirements/dev.txt -o requirements/train.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; found = sys.version_info[:2]; sys.exit(not (3, 11) <= found <= (3, 14) and \
	  "Python 3.11 to 3.14 is needed, and $(PYTHON) is %d.%d. Name another, as in: make PYTHON=python3.13" % found)'
	@# Without it, venv fails halfway and leaves a .venv that has no pip.
	@$(PYTHON) -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("ensurepip") and \
	  "$(PYTHON) cannot make a virtual environment. On Debian and Ubuntu, run: sudo apt install python3-venv")'
	$(PYTHON) -m venv .venv

# Apart from the hashed files, since its own dependencies differ with the build that pip picks.
.venv/.torch: .venv/.dev
	$(BIN)/pip install torch==2.13.0
	@touch $@

# The file leaves torch out, and --no-deps keeps pip from fetching another build of it.
.venv/.train: requirements/train.txt .venv/.torch
	$(BIN)/pip install --quiet --require-hashes --no-deps -r $<
	@touch $@

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/python
	@echo "Installing the $* requirements into .venv; this takes a minute or two."
	@# The files list every dependency but pnnx's PyTorch, which its converter does not need.
	$(BIN)/pip install --quiet --require-hashes --no-deps -r $<
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q src
	@touch $@

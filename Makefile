PYTHON ?= python3
BIN := .venv/bin
PEER := .peers/transformers-4
OLDEST := .peers/transformers-5.17
SITE = $$($(1)/bin/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")

.PHONY: quickstart test test-oldest lint test-checkpoints peers speed-peers

quickstart: .venv/installed
	$(BIN)/hf-factsum run quickstart --overwrite

test: .venv/installed peers
	$(BIN)/pytest -m "not slow"

# Everything, with the large checkpoints too.
test-checkpoints: .venv/installed peers
	$(BIN)/pytest

# The same with the oldest transformers that is supported, and the Hub client that it needs.
test-oldest: .venv/installed peers $(OLDEST)/installed
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=$(CURDIR)/$(OLDEST) $(BIN)/pytest -m "not slow"

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

peers: $(PEER)/installed .venv/english

speed-peers: peers .peers/ctranslate2

.peers/ctranslate2: | .venv/installed
	$(BIN)/pip install --quiet --target $@ --no-deps ctranslate2

# An editable install leaves out the start-up hook that the wheel carries, so it is copied.
.venv/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	cp hf_factsum.pth $(call SITE,.venv)/hf_factsum.pth
	touch $@

# The last transformers with diverse beam search, and bert_score. It borrows torch, so both sides run the same build.
$(PEER)/installed: | .venv/installed
	$(PYTHON) -m venv $(PEER)
	echo $(call SITE,.venv) > $(call SITE,$(PEER))/borrowed.pth
	$(PEER)/bin/pip install --quiet --no-warn-conflicts transformers==4.56.2 bert-score==0.3.13
	touch $@

# spaCy's English pipeline: conda-forge's build where there is micromamba, and otherwise spaCy's own download.
.venv/english: | .venv/installed
	if command -v micromamba > /dev/null; then \
		micromamba create --yes --quiet --no-deps --channel conda-forge --prefix $(CURDIR)/.peers/english \
			spacy-model-en_core_web_sm=3.8 && echo $(CURDIR)/.peers/english > $(call SITE,.venv)/english.pth; \
	else $(BIN)/python -m spacy download en_core_web_sm; fi
	touch $@

$(OLDEST)/installed: | .venv/installed
	$(BIN)/pip install --quiet --target $(OLDEST) --no-deps "transformers==5.17.*" "huggingface_hub<2" httpx httpcore h11 anyio
	touch $@

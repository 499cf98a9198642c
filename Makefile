PYTHON ?= python3
BIN := .venv/bin
export Q

.PHONY: help install demo up down test lint format backends chaos bench lock

help: ## List the targets
	@grep -E '^[a-z]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 12

install: .venv/installed ## Leave the command at .venv/bin/search-o1

demo: install ## Answer a question with a small model on this machine; Q="…" asks another
	@$(BIN)/search-o1 demo $${Q:+-- "$$Q"}

up: ## Run the stack in containers; the first time, write its secrets to .env
	@$(PYTHON) deploy/make_env.py compose .env
	docker compose up --build --detach --wait

down: ## Stop the containers, and keep their data
	docker compose --profile '*' down

test: .venv/installed-dev ## Run the tests, on real Postgres, Redis and worker processes
	$(BIN)/pytest

lint: .venv/installed-dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev ## Fix what ruff can
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

backends: .venv/installed-dev ## Check the model clients against real servers
	$(BIN)/pytest -m backends tests/backends

chaos: .venv/installed-dev ## Run 1,000 jobs through 100 faults
	$(BIN)/pytest -m chaos -s tests/acceptance/test_chaos.py

bench: install ## Measure questions per simulated GPU, and the stack's own speed
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(BIN)/uv ## Pin every dependency in constraints.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra local --extra eval --extra mcp --extra otel --group dev pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12 …")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python .venv --compile-bytecode --constraint constraints.txt --editable '.[local]'
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --python .venv --compile-bytecode --constraint constraints.txt \
		--editable '.[local,eval,mcp,otel]' --group dev
	@touch $@

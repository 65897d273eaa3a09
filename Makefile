# Needs only Python and make: uv lands in .tools, and everything else in .venv.
UV := .tools/bin/uv
RUN := $(UV) run --locked

.PHONY: demo test lint bench

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

demo: $(UV)
	$(RUN) --no-dev fieldcast demo

test: $(UV)
	$(RUN) pytest

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: $(UV)
	$(RUN) --group bench python -m benchmarks $(ONLY)

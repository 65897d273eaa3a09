# Needs only Python and make: uv lands in .tools, and everything else in .venv.
UV := .tools/bin/uv
RUN := $(UV) run --locked
# Where Python may not write its caches, each process would otherwise compile the libraries again.
export UV_COMPILE_BYTECODE := 1

.PHONY: demo test test-faults lint bench check-deploy schemas up down

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

demo: $(UV)
	$(RUN) --no-dev fieldcast demo

test: $(UV)
	$(RUN) pytest

# The full form of the fault tests that `make test` runs in short.
test-faults: $(UV)
	FIELDCAST_TEST_FAULTS=full $(RUN) pytest tests/services -v

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

bench: $(UV)
	$(RUN) --group bench python -m benchmarks $(ONLY)

# The manifests, the compose file, the image and the alerts. docs/deploying.md says what it needs.
check-deploy: $(UV)
	$(RUN) --group deploy python -m infra.checks $(if $(BASE),--base $(BASE)) $(if $(ONLY),--only '$(ONLY)')

schemas: $(UV)
	$(RUN) python -m fieldcast_schemas.documents schemas

# In Docker if an engine answers, else as plain processes.
up down: $(UV)
	$(RUN) python -m infra.stack $@

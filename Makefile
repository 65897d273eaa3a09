# Needs only Python and make: uv lands in .tools, and everything else in .venv.
UV := .tools/bin/uv
RUN := $(UV) run --locked
# Where Python may not write its caches, each process would otherwise compile the libraries again.
export UV_COMPILE_BYTECODE := 1

.PHONY: browser demo test test-faults lint bench check-deploy schemas up down

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

demo: $(UV)
	$(RUN) --no-dev fieldcast demo

# The tests of the report and the map page drive it. Without the right to install it, they say what they need.
browser:
	-@command -v chromium chromium-browser google-chrome >/dev/null || test -n "$$FIELDCAST_TEST_BROWSER" || \
		{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation; }

test: $(UV) browser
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
	$(RUN) --no-dev --group stack python -m infra.stack $@

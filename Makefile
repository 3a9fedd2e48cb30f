PYTHON ?= python3
BIN := .venv/bin
ENV := .venv/installed
# The live tests mostly wait, each worker on a sandbox of its own.
WORKERS ?= 3
PYTEST = $(BIN)/python -m compileall -q operator && $(BIN)/pytest -n $(WORKERS) --dist worksteal

.PHONY: help demo sandbox test test-fast test-long soak bench bench-cloud bench-scale e2e image-test node-test kind-up kind-test kind-down picture lint format crds lock clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-11s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: $(ENV) ## Watch three pools roll, block and recover, and spareCapacity save time
	@$(BIN)/nodepoolset demo

sandbox: $(ENV) ## Run a control plane, the fake cloud and the operator in .sandbox/
	@$(BIN)/nodepoolset sandbox --dir .sandbox

test: lint ## Lint, then run all tests but the long ones; with LONG=1, those too
	$(PYTEST) $(if $(LONG),,-m "not long")

test-fast: WORKERS = auto
test-fast: $(ENV) ## Run the tests that need no control plane
	$(PYTEST) -m "not long and not control_plane"

test-long: $(ENV) ## Run the long tests: conformance, the chart, failover, the plugin and the demo
	$(PYTEST) -m long

soak: WORKERS = auto
soak: ROLLOUTS ?= 10000
soak: PROVIDER_ROLLOUTS ?= 50
soak: CLUSTERS ?= 200
soak: PROVIDERS ?= cluster-api hypershift gke aws
soak: FIRST_SEED ?= $(shell $(BIN)/python -c 'import secrets; print(secrets.randbelow(10**12))')
soak: $(ENV) ## Run random rollouts on new seeds: 10,000 in virtual time, and 50 over each stand-in
	@export FIRST_SEED=$(FIRST_SEED) ROLLOUTS=$(ROLLOUTS) CLUSTERS=$(CLUSTERS) \
		PROVIDER_ROLLOUTS=$(PROVIDER_ROLLOUTS) PROVIDERS="$(PROVIDERS)"; \
	echo "To run these again: make soak FIRST_SEED=$$FIRST_SEED ROLLOUTS=$$ROLLOUTS CLUSTERS=$$CLUSTERS" \
		"PROVIDER_ROLLOUTS=$$PROVIDER_ROLLOUTS PROVIDERS='$$PROVIDERS'"; \
	$(BIN)/pytest --numprocesses $(WORKERS) -k 'test_random_rollouts or test_random_clusters' \
		tests/rollout tests/backends/test_random_rollouts.py tests/live/test_random_scheduling.py

bench: $(ENV) ## Time the planner, and rollouts beside kubectl drain (about two hours)
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.rollouts even uneven tight crossed
	$(BIN)/python -m benchmarks.takeover
	$(BIN)/python -m benchmarks.rounds
	$(BIN)/python -m benchmarks.rollouts full-50 full-70 full-90

bench-cloud: $(ENV) ## Time one rollout at a real cloud's pace, beside kubectl drain
	$(BIN)/python -m benchmarks.rollouts cloud

bench-scale: $(ENV) ## Roll 200 sets on one quota, rest 1,000 sets, and roll 1,000 nodes
	$(BIN)/python -m benchmarks.scale sets 200
	$(BIN)/python -m benchmarks.scale resting-sets 1000
	$(BIN)/python -m benchmarks.scale nodes 1000

e2e: $(ENV) ## Test an installed chart: on a sandbox, or where E2E_KUBECONFIG points
	$(BIN)/pytest tests/e2e

image-test: $(ENV) ## Build the image with buildah and roll a set from inside it (as root)
	$(BIN)/pytest tests/image/check_image.py

node-test: $(ENV) ## Patch and reboot QEMU guests that run a real kubelet (as root)
	$(BIN)/pytest --exitfirst --capture=no --verbose --durations=0 tests/nodes/check_nodes.py

kind-up: ## Start kind, with the image, the chart and the fake cloud
	@deploy/kind/up.sh

kind-test: ## Run the end-to-end tests on kind
	@test -f .kind/kubeconfig || { echo "There is no kind cluster. Run make kind-up." >&2; exit 1; }
	$(MAKE) e2e E2E_KUBECONFIG=$(CURDIR)/.kind/kubeconfig

kind-down: ## Delete the kind cluster
	kind delete cluster --name nodepoolset --kubeconfig .kind/kubeconfig
	rm -r .kind

picture: $(ENV) ## Make the README's picture from a rollout on a sandbox, and the performance chart
	$(BIN)/python -m benchmarks.picture docs/status.svg
	$(BIN)/python -m benchmarks.chart

lint: $(ENV) ## Check style, types and import layers
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(ENV) ## Format the code
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

crds: $(ENV) ## Generate crds/ and the chart's copy from the models
	$(BIN)/nodepoolset crds --fake-cloud --dir crds
	$(BIN)/nodepoolset crds --fake-cloud --dir deploy/generated

lock: ## Update requirements.lock after a change to pyproject.toml (needs uv)
	uv pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--generate-hashes --no-header --no-annotate --quiet --output-file requirements.lock

clean: ## Remove the virtual environment, the sandbox and the caches
	rm -rf .venv .sandbox .*_cache

$(ENV): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11 ...")'
	@echo "Installing into .venv, once. This takes about a minute."
	@$(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r requirements.lock
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation -e .
	@touch $@

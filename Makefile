PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt
REAL_TIME := test/vehicles test/pipeline/live test/nodes/test_alone.py

.PHONY: demo test walkthroughs lint reference

demo: .venv/.flight
	$(BIN)/drone-stack fly sim --obstacles 2 --walkers 4 --out runs/demo-$(shell date +%Y%m%d-%H%M%S)

# Tests in real time mostly wait, and must not be starved by the others. torch crashes if imported
# after the renderer has started, so its tests get their own processes too.
test: export OMP_NUM_THREADS = 1
test: lint
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(REAL_TIME)
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(addprefix --ignore=,$(REAL_TIME) test/learning)
	$(BIN)/pytest --numprocesses 2 --dist loadfile test/learning

walkthroughs: .venv/.everything
	$(BIN)/pytest -m walkthrough test/docs

lint: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

reference: .venv/.flight
	$(BIN)/python -m drone_stack.nodes.reference > docs/reference.md

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.flight: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[sim,ros]'
	@touch $@

.venv/.everything: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[sim,ros,train,test,tello,airsim,pi,dask]'
	$(INSTALL) --no-deps grad-cam  # its headless OpenCV would overwrite ours
	@touch $@ .venv/.flight

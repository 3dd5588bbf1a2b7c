# Needs only python3 and make. Python, R and every package go into .toolchain and .venv.

PYTHON := .venv/bin/python
RSCRIPT := .venv/bin/Rscript
R := .venv/bin/R
CONDA := .toolchain/conda
PEERS := .toolchain/peers
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: setup demo test test-python test-simulating test-other test-r check-r test-examples \
	test-install test-versions test-oldest test-newest lint bench docs refresh-docs dist generate cases clean

.DEFAULT_GOAL := setup
include tools/torch.mk

.toolchain/boot/.ready:
	python3 -m venv --clear .toolchain/boot
	.toolchain/boot/bin/python $(PIP_INSTALL) py-rattler==0.30.0
	touch $@

$(CONDA)/.ready: tools/toolchain.txt | .toolchain/boot/.ready
	.toolchain/boot/bin/python tools/install_toolchain.py $< $(CONDA)
	touch $@

.venv/.linked: tools/link_environment.py | $(CONDA)/.ready
	$(CONDA)/bin/python $< $(CONDA) .venv
	touch $@

.venv/.ready: python/pyproject.toml .venv/.linked $(CONDA)/.ready
	$(PYTHON) $(PIP_INSTALL) ripser # conda-forge's needs NumPy 1
	$(PYTHON) $(PIP_INSTALL) --no-deps --no-build-isolation --editable python
	touch $@

# Always reinstalls: Rscript runs the copy of the Python source that the R package bundles.
setup: .venv/.ready
	@$(R) CMD INSTALL --no-test-load R >.venv/r-install.log 2>&1 || { cat .venv/r-install.log; exit 1; }

demo: setup
	$(PYTHON) examples/demo/demo.py

# Three jobs of about the same length keep two cores busy to the end.
test:
	$(MAKE) --jobs 3 --no-print-directory test-python test-r

# Their many seeded simulations take as long as all the other Python tests.
SIMULATING := python/tests/similarity python/tests/consistency
test-python: test-simulating test-other

test-simulating: setup
	$(PYTHON) -m pytest $(SIMULATING)

test-other: setup
	$(PYTHON) -m pytest python/tests python/src shared_tests \
		$(addprefix --ignore=,$(SIMULATING) $(TORCH_DOCTESTS))

test-r: setup
	$(RSCRIPT) -e 'testthat::test_dir("shared_tests", reporter = "check")'
	$(RSCRIPT) -e 'testthat::test_local("R", reporter = "check", load_package = "installed")'

check-r: setup
	$(RSCRIPT) tools/check_r_package.R

lint: setup .toolchain/actionlint/.ready
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy python/src
	$(RSCRIPT) tools/lint.R
	$(PYTHON) tools/check_imports.py
	$(PYTHON) tools/generate.py --check
	.toolchain/actionlint/bin/actionlint .github/workflows/*.yml

# Writes what follows from the table of measures, then R/NAMESPACE and R/man from roxygen comments.
generate: .venv/.ready
	$(PYTHON) tools/generate.py
	$(MAKE) cases ONLY=measures
	$(RSCRIPT) -e 'roxygen2::roxygenise("R")'

# Rewrites the stored values of the cross-language cases from their oracles.
cases: .venv/.ready
	for script in shared_tests/expected/$(or $(ONLY),*).py; do \
		PYTHONPATH=shared_tests:python/tests/support $(PYTHON) $$script || exit; done

$(PEERS)/.ready: python/benchmarks/peers.txt | $(CONDA)/.ready
	$(CONDA)/bin/python -m venv $(PEERS)
	$(PEERS)/bin/python $(PIP_INSTALL) -r $<
	touch $@

# `make bench ONLY=svcca` runs one suite; PUBLISH=1 also rewrites its table in the manual.
# SAVED=1 takes the results of the last run, and runs nothing.
bench: setup $(PEERS)/.ready $(TORCH)/.peers
	$(PYTHON) python/benchmarks/run.py $(ONLY) $(if $(PUBLISH),--publish) $(if $(SAVED),--saved)

.toolchain/docs/.ready: docs/requirements.txt | $(CONDA)/.ready
	$(CONDA)/bin/python -m venv --without-pip --system-site-packages $(@D)
	$(@D)/bin/python $(PIP_INSTALL) -r $<
	touch $@

docs: .venv/.ready .toolchain/docs/.ready
	$(RSCRIPT) tools/r_reference.R build/r-reference.html
	PYTHONPATH=python/src .toolchain/docs/bin/python -m sphinx -q -W -E docs build/site
	@echo "The manual is in build/site/index.html."

# check-r runs the R blocks of the pages that are vignettes.
test-examples: setup
	$(PYTHON) tools/run_examples.py --python-only $(patsubst %,docs/%.md,$(shell cat R/tools/vignettes.txt))

# Redraws the pictures, and rewrites the printed results, of all pages or of PAGES="docs/ica.md".
refresh-docs: setup
	$(PYTHON) tools/run_examples.py --refresh $(PAGES)

dist: .venv/.ready
	rm -rf dist
	cd python && ../$(PYTHON) -m hatchling build --directory ../dist
	$(RSCRIPT) tools/build_r_package.R dist

# Installs the last commit in each way, outside the checkout, and runs the main job.
test-install: .venv/.ready
	tools/install/check.sh

# The Python tests with the oldest, then the newest, Python and dependencies that are admitted.
test-versions: test-oldest test-newest
RESOLUTION_oldest := lowest-direct
RESOLUTION_newest := highest
test-oldest test-newest: test-%: .toolchain/%/.ready
	rm -rf build/$*
	.toolchain/$*/bin/python -m venv --without-pip build/$*
	.toolchain/$*/bin/uv pip install --quiet --python build/$* --resolution $(RESOLUTION_$*) \
		--editable "python[dask,rtd]" --group python/pyproject.toml:test
	build/$*/bin/python -m pytest python/tests

.toolchain/%/.ready: tools/environments/%.txt | .toolchain/boot/.ready
	.toolchain/boot/bin/python tools/install_toolchain.py $< $(@D)
	touch $@

clean:
	rm -rf .venv .toolchain build dist

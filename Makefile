PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python
REPORT = --report --overwrite -o
WITH_HADOOP = $(RUN) tests/cluster/with-hadoop

.PHONY: help demo knn kmeans cltree taxi hadoop-demo test test-hadoop test-spark lint bench clean

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1 \2/p' Makefile | while read -r name text; do printf '%-12s %s\n' "$$name" "$$text"; done

$(RUN):
	$(PYTHON) -m venv $(VENV)

# $(VENV)/has-NAME records that the package is installed with the extra NAME.
$(VENV)/has-%: setup.cfg | $(RUN)
	$(RUN) -m pip install --quiet --editable '.[$*]'
	@touch $@

demo: $(VENV)/has-plots ## Run all three algorithms on sample_data/, and leave reports in out/
	$(RUN) -m drivers.knn sample_data/R.txt --train sample_data/S.txt -k 1-9 $(REPORT) out/knn
	$(RUN) -m drivers.kmeans sample_data/customers.csv -k 2-8 --scale zscore --impute mean $(REPORT) out/kmeans
	$(RUN) -m drivers.cltree sample_data/customers.csv $(REPORT) out/cltree
	@echo "Open in a browser:" out/*/report.html

knn: $(VENV)/has-plots ## Run the original's kNN example through the secondary sort
	$(RUN) -m drivers.knn

kmeans: $(VENV)/has-plots ## Run the original's K-Means example as three chained iterations
	$(RUN) -m drivers.kmeans

cltree: $(VENV)/has-plots ## Find the example customers' clusters as rules
	$(RUN) -m drivers.cltree sample_data/customers.csv $(REPORT) out/cltree

taxi: $(VENV)/has-plots ## Find kinds of taxi trip in the Porto table at TAXI=path, or in a synthetic one
	$(RUN) -m drivers.taxi $(if $(TAXI),"$(TAXI)")

hadoop-demo: $(VENV)/has-plots ## Run the kNN example on a one-node cluster (needs Java and Maven)
	$(WITH_HADOOP) $(RUN) -m drivers.knn -r hadoop

test: $(VENV)/has-test ## Run the tests that need no cluster
	$(RUN) -m pytest

test-hadoop: $(VENV)/has-test $(VENV)/has-spark ## Run the tests on real HDFS and YARN (needs Java and Maven)
	$(WITH_HADOOP) $(RUN) -m pytest -m hadoop

test-spark: $(VENV)/has-test $(VENV)/has-spark ## Run the tests on local Spark (needs Java)
	$(RUN) -m pytest -m spark

lint: $(VENV)/has-test $(VENV)/has-lint ## Run ruff on all code and strict mypy on the source
	$(RUN) -m ruff check . tests/cluster/with-hadoop
	$(RUN) -m ruff format --check . tests/cluster/with-hadoop
	$(RUN) -m mypy

bench: $(VENV)/has-bench ## Time the workloads beside their peers; BENCH="--wide" or BENCH="knn-*" chooses
	$(RUN) -m benchmarks.run $(BENCH)

clean: ## Remove the virtual environment and the demos' results
	rm -rf $(VENV) out build mr_algos.egg-info

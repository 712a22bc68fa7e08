ENVIRONMENT ?= environment.yml
RUN = scripts/in-env $(ENVIRONMENT)
HEADLESS = QT_QPA_PLATFORM=offscreen QGIS_CUSTOM_CONFIG_PATH="$$PWD/.cache/profile" $(RUN)
# The plugin repository scans these with Bandit, and blocks an upload on any finding.
SHIPPED = $(wildcard *.py) core geodata ui processing_provider plugin

.PHONY: demo test test-slow lint zip wheel qgis bench

demo:
	$(HEADLESS) python examples/demo.py

# Each core has a worker already, so more threads in each would only fight.
test:
	OPENBLAS_NUM_THREADS=1 $(HEADLESS) python -m pytest -q -n auto --dist worksteal $(ARGS)

test-slow:
	$(HEADLESS) python -m pytest -q -m slow $(ARGS)

lint:
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	MYPYPATH=.cache/plugins $(RUN) mypy -p landclass.core -p landclass.geodata -p landclass.ui \
		-p landclass.processing_provider -p landclass.plugin -m landclass.estimators
	$(RUN) bandit --quiet --ignore-nosec --recursive $(SHIPPED)
	$(RUN) python scripts/check_qt6.py --list-qt5 | scripts/in-env .ci/qt6.yml python scripts/check_qt6.py
	scripts/in-env .ci/qt6.yml python scripts/run_qt6_widgets.py

zip:
	mkdir -p build
	git archive --prefix=landclass/ --output=build/landclass.zip HEAD

# setuptools would pack whatever an earlier build left in build/lib.
wheel:
	rm -rf build/lib
	$(RUN) python -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir build .

qgis:
	QGIS_PLUGINPATH="$$PWD/.cache/plugins" $(RUN) qgis --profiles-path .cache/profiles \
		--code scripts/enable_plugin.py

bench:
	scripts/in-env benchmarks/peers.yml true
	$(HEADLESS) python benchmarks/run.py $(ARGS)

# `make demo` and `make test` do all the set-up that they need.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
PYTHON ?= python3
BIN := .venv/bin

# .venv brings its own ROS 2 and Gazebo, which a sourced system ROS 2 would shadow.
unexport PYTHONPATH PYTHONHOME LD_LIBRARY_PATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH
unexport ROS_DISTRO RMW_IMPLEMENTATION GZ_CONFIG_PATH GZ_SIM_SYSTEM_PLUGIN_PATH GZ_SIM_PHYSICS_ENGINE_PATH
export PYTHONNOUSERSITE := 1

# Only a conda environment has Gazebo. These are expanded after set-up has run.
HAS_GAZEBO = $(shell test -d .venv/conda-meta && echo yes)
SIM = $(if $(HAS_GAZEBO),gazebo,builtin)

.PHONY: setup demo test lint
setup: .venv/.installed

demo: setup
	$(BIN)/pe run pursuit --sim $(SIM) --episodes 5 --picture runs/demo.gif $(ARGS)
	$(BIN)/pe run seek --set map=examples/room.yaml --sim $(SIM) --perception lidar --episodes 2 --picture runs/seek.gif $(ARGS)

test: setup
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(if $(HAS_GAZEBO),,-m "not gazebo") $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.created: environment.yml
ifeq ($(CONDA),)
	@echo "No micromamba, mamba or conda found: Gazebo is left out, and the built-in world is used."
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
else
	if test -d .venv/conda-meta; then CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env update -p "$(CURDIR)/.venv" -f $<; \
	else rm -rf .venv && CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create -p "$(CURDIR)/.venv" -f $<; fi
endif
	touch $@

.venv/.installed: .venv/.created setup.py
	$(BIN)/python -m pip install --quiet -e ".[ros,sweep,dev]"
	touch $@

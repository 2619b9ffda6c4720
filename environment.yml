# What pip cannot supply. `make setup` builds .venv from this, then installs the package into it.
name: pe
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - gz-sim9=9.5
  - gz-transport14-python=14.1
  - gz-msgs11-python=11.1
  - gz-math8-python=8.2
  - sdformat15-python=15.3
  - mesa-llvmpipe=26.2  # renders Gazebo's lidars with no GPU
  - pytorch-cpu=2.10
  - numba=0.68
  - numpy=2.4

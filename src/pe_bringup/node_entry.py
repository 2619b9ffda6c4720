"""`pe-node MODULE ARGUMENT...` is `python -m`, on the Python that pe was installed with."""

import runpy
import sys


def main() -> None:
    """The files in `nodes/` call this, as only an installer knows which Python has pe's libraries."""
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")

"""Finds what Gazebo's lidar renders with. Mesa does that on the processor, with no GPU and no display."""

import os
import subprocess
import sys
from pathlib import Path

from pe_core.errors import PeError

REMEDY = (
    "Install mesa-llvmpipe from conda-forge (`make setup` does), or Ubuntu's libegl-mesa0."
    " Or give --sim builtin, or --perception referee"
)
_PROBE = """
import ctypes, sys
egl, count = ctypes.CDLL("libEGL.so.1"), ctypes.c_int()
egl.eglGetProcAddress.restype = ctypes.c_void_p
query = egl.eglGetProcAddress(b"eglQueryDevicesEXT")
query = ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(query)
query(0, None, ctypes.byref(count))
sys.exit(not count.value)
"""


def environment() -> dict[str, str]:
    """What conda sets on activation, for a `pe` that is run without that. The user's own settings stand."""
    prefix = Path(sys.prefix)
    folders = {
        "OGRE_RESOURCE_PATH": prefix / "lib/OGRE",
        "OGRE2_RESOURCE_PATH": prefix / "lib/OGRE-Next",
        "__EGL_VENDOR_LIBRARY_DIRS": prefix / "share/glvnd/egl_vendor.d",
    }
    return {**{name: str(folder) for name, folder in folders.items() if folder.is_dir()}, **os.environ}


def check() -> None:
    """Ask EGL in a process of its own, as Gazebo would only log an error, or crash."""
    probe = subprocess.run(
        [sys.executable, "-c", _PROBE], env=environment(), capture_output=True, check=False
    )
    if probe.returncode:
        raise PeError(f"Gazebo's lidar has no renderer: EGL finds no device. {REMEDY}.")

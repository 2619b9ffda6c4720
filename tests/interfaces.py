"""Builds a ROS interface package with ROS's own generators, as the wheels come without `tf2_msgs`."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np

PREFIX = Path(sys.prefix)
SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]
RUNTIME = ["fastcdr", "rmw", "rcutils", "rosidl_runtime_c", "rosidl_typesupport_c"]
RUNTIME += [*SUPPORTS, "rosidl_typesupport_fastrtps_cpp"]


def build(folder, package, messages, needs):
    """Makes `folder/package`. `messages` maps names to definitions, which use the packages `needs`.

    `AMENT_PREFIX_PATH` must name this Python's prefix.
    """
    from rosidl_generator_c.cli import GenerateC
    from rosidl_generator_py.cli import GeneratePython
    from rosidl_typesupport_c.cli import GenerateCTypesupport
    from rosidl_typesupport_fastrtps_c.cli import GenerateFastRTPSCTypesupport
    from rosidl_typesupport_introspection_c.cli import GenerateIntrospectionCTypesupport

    out, source = folder / package, folder / "source" / package
    (source / "msg").mkdir(parents=True)
    for name, definition in messages.items():
        (source / f"msg/{name}.msg").write_text(definition)
    for generator in (
        GenerateC("c"),
        GeneratePython("py", typesupport_implementations=["rosidl_typesupport_c"]),
        GenerateCTypesupport("c", typesupport_implementations=SUPPORTS),
        GenerateFastRTPSCTypesupport("fastrtps_c"),
        GenerateIntrospectionCTypesupport("introspection_c"),
    ):
        generator.generate(
            package, [f"{source}:msg/{name}.msg" for name in messages], [PREFIX / "share"], out
        )
    (out / "__init__.py").touch()
    headers = [folder, sysconfig.get_path("include"), np.get_include(), PREFIX / "include"]
    headers += [path for path in (PREFIX / "include").iterdir() if (path / path.name).is_dir()]
    kinds = ("rosidl_generator_c", "rosidl_generator_py", "rosidl_typesupport_c", *SUPPORTS)

    def link(name, libraries, *sources):
        folders = [f"-L{out}", f"-L{PREFIX / 'lib'}", f"-Wl,-rpath,{out}", *(f"-I{path}" for path in headers)]
        flags = [
            "-shared",
            "-fPIC",
            "-w",
            "-Wl,--no-as-needed",
            *folders,
            *(f"-l{each}" for each in libraries),
        ]
        subprocess.run(["gcc", *sources, *flags, "-o", out / name], check=True)

    used = ["stdc++", *RUNTIME, *(f"{need}__{kind}" for need in needs for kind in kinds)]
    link(f"lib{package}.so", used, *out.rglob("*.c"), *out.rglob("*.cpp"))
    # ROS opens each type support by its own name. These hold nothing, and lead to that one library.
    for support in SUPPORTS:
        link(f"lib{package}__{support}.so", [package])
    link(f"{package}_s__rosidl_typesupport_c.so", [f"{package}__{support}" for support in SUPPORTS])

"""Builds a ROS interface package with ROS's own generators, as the wheels come without `tf2_msgs`."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np

PREFIX = Path(sys.prefix)
SUPPORTS = ["rosidl_typesupport_fastrtps_c"]
RUNTIME = ["fastcdr", "rmw", "rcutils", "rosidl_runtime_c", "rosidl_typesupport_c"]
RUNTIME += ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_fastrtps_cpp"]


def build(folder, package, messages, needs):
    """Makes `folder/package`. `messages` maps names to definitions, which use the packages `needs`.

    `AMENT_PREFIX_PATH` must name this Python's prefix.
    """
    from rosidl_generator_c.cli import GenerateC
    from rosidl_generator_py.cli import GeneratePython
    from rosidl_typesupport_c.cli import GenerateCTypesupport
    from rosidl_typesupport_fastrtps_c.cli import GenerateFastRTPSCTypesupport

    out, source = folder / package, folder / "source" / package
    (source / "msg").mkdir(parents=True)
    for name, definition in messages.items():
        (source / f"msg/{name}.msg").write_text(definition)
    for generator in (
        GenerateC("c"),
        GeneratePython("py", typesupport_implementations=["rosidl_typesupport_c"]),
        GenerateCTypesupport("c", typesupport_implementations=SUPPORTS),
        GenerateFastRTPSCTypesupport("fastrtps_c"),
    ):
        generator.generate(
            package, [f"{source}:msg/{name}.msg" for name in messages], [PREFIX / "share"], out
        )
    (out / "__init__.py").touch()
    headers = [folder, sysconfig.get_path("include"), np.get_include(), PREFIX / "include"]
    headers += [path for path in (PREFIX / "include").iterdir() if (path / path.name).is_dir()]
    kinds = ("generator_c", "generator_py", "typesupport_c", "typesupport_fastrtps_c")
    libraries = [*RUNTIME, *(f"{need}__rosidl_{kind}" for need in needs for kind in kinds)]
    subprocess.run(
        [
            *("gcc", "-shared", "-fPIC", "-w", *out.rglob("*.c"), *out.rglob("*.cpp")),
            *(f"-I{path}" for path in headers),
            *(f"-L{PREFIX / 'lib'}", "-lstdc++", *(f"-l{name}" for name in libraries)),
            *("-o", out / f"{package}_s__rosidl_typesupport_c.so"),
        ],
        check=True,
    )

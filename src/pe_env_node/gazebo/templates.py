"""The SDF templates in `worlds/`."""

from functools import cache
from pathlib import Path
from string import Template

from pe_core.errors import PeError


def worlds_folder() -> Path:
    """`worlds/` in a checkout, or where pip or colcon installed it."""
    for parent in Path(__file__).resolve().parents:
        for package in (parent, parent / "share/pe_bringup"):
            if (package / "package.xml").is_file() and (package / "worlds/arena.sdf").is_file():
                return package / "worlds"
    raise PeError("The folder share/pe_bringup/worlds is missing. Install the package again.")


def render(template: str, **values: object) -> str:
    return _template(template).substitute(values)


@cache
def _template(name: str) -> Template:
    return Template((worlds_folder() / f"{name}.sdf").read_text())

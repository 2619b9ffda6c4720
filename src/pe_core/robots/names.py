"""Names that users choose and that ROS must accept."""

import re
from typing import Annotated

from pydantic import AfterValidator

from pe_core.errors import PeError

_TOKEN = re.compile(r"(?!.*__)[A-Za-z][A-Za-z0-9_]{0,47}")
_TAKEN = re.compile(r"pe|floor|sun|world|(north|south|east|west)_wall|obstacle_\d+")
_RULE = "start with a letter, and have at most 48 letters, digits and single underscores"


def _check_robot(name: str) -> str:
    if not _TOKEN.fullmatch(name):
        raise PeError(f"'{name:.60}' is not a ROS name. It must {_RULE}.")
    if _TAKEN.fullmatch(name):
        raise PeError(f"pe itself uses the name '{name}'. Choose another.")
    return name


def _check_topic(name: str) -> str:
    if len(name) > 160 or not all(map(_TOKEN.fullmatch, name.removeprefix("/").split("/"))):
        raise PeError(f"'{name:.60}' is not a topic name. Each part between slashes must {_RULE}.")
    return name


RobotName = Annotated[str, AfterValidator(_check_robot)]
TopicName = Annotated[str, AfterValidator(_check_topic)]

"""A row of a process table, and a table ready to start. `pe run` and `ros2 launch` both start these."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from pe_core.errors import PeError
from pe_ros.lifetime import PARENT_VARIABLE

RESTART_DELAY_S = 1.0
STOP_TIMEOUT_S = 1.5
"""How long a process has to stop when asked, before it is killed."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class OnExit(Enum):
    """What it means for the run when a process ends."""

    FINISH = auto()
    FAIL = auto()
    RESTART = auto()
    """It is started again if it was stopped or killed. If it fails by itself, so does the run."""


@dataclass(frozen=True)
class Process:
    """`pe run` starts `python -m MODULE`, and `ros2 launch` its twin, `nodes/EXECUTABLE`."""

    name: str
    module: str
    executable: str
    arguments: Sequence[str] = ()
    on_exit: OnExit = OnExit.FAIL
    stop_timeout_s: float = STOP_TIMEOUT_S

    def check_exit(self, status: int) -> None:
        """Raise unless the run is finished cleanly, or the process is to be restarted."""
        if not {OnExit.FINISH: status == 0, OnExit.RESTART: status <= 0, OnExit.FAIL: False}[self.on_exit]:
            how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise PeError(f"The run ended early: {self.name} {how}.")


@dataclass(frozen=True)
class Plan:
    """The processes to start, their environment, and what to do once they have finished cleanly."""

    processes: Sequence[Process]
    environment: Mapping[str, str]
    conclude: Callable[[], None]

    def child_environment(self) -> dict[str, str]:
        """Each node keeps to one core, and stops if the process that calls this dies."""
        return {**self.environment, **_ONE_THREAD, PARENT_VARIABLE: str(os.getpid())}

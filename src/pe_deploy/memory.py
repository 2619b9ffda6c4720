"""Remembers on disk that a fleet has been armed, since a restart of its programs moves no robot back."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path


class Memory:
    """One empty file for each fleet file that this user has armed."""

    def __init__(self, fleet_file: Path) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
        self._file = state / "pe/armed" / hashlib.sha256(bytes(fleet_file.resolve())).hexdigest()[:16]

    def never_armed(self) -> bool:
        """False too where an arming could not have been noted."""
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            return os.access(self._file.parent, os.W_OK) and not self._file.exists()
        return False

    def note_arming(self) -> None:
        with suppress(OSError):
            self._file.touch()

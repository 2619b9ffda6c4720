"""The one guard on files that a command writes where the user says: none replaces what pe did not write.

Such a file ends in a seal, which is the digest of all before it. So an edit shows, wherever the file goes.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pe_core.errors import PeError
from pe_core.files import atomic_path, scratch_path

_SEAL = b"pe output, sha256 "
_AROUND_SEAL = {
    **dict.fromkeys((".html", ".htm", ".svg"), b"<!-- %s -->\n"),
    **dict.fromkeys((".yaml", ".yml"), b"# %s\n"),
    **dict.fromkeys((".png", ".gif"), b"%s"),  # decoders stop at the image's end
    ".pdf": b"%% %s\n",
    ".mp4": b"\0\0\0\x5afree%s",  # a box of 90 bytes, of the kind that players skip
    ".onnx": b"\x32\x52%s",  # the model's doc_string, of 82 bytes
}
_PANELS = rb"(273\.6|547\.2|820\.8)"
_UNSEALED = {
    **dict.fromkeys((".html", ".htm"), rb"\s*<!DOCTYPE html>.{0,2000}? pe bag report</title>.*</html>\s*\Z"),
    **dict.fromkeys(
        (".yaml", ".yml"),
        rb"format: 1\ngame: \S+\nwidth: [^#]*\nvary_accel: \S+\nsafety_filter: \w+\nclearance: \S+\n\Z",
    ),
    ".png": rb"\x89PNG.{14}(\x01\x7c|\x02\xf8|\x04\x74)\0\0(\x01\x7c|\x02\xf8).{17}Software\0Matplotlib",
    ".gif": rb"GIF89a\x7c\x01\xa2\x01",
    ".svg": rb'.{0,300}<svg [^>]*width="%spt".{0,999}Matplotlib.*fill: #f7f7f4' % _PANELS,
    ".pdf": rb"%%PDF.{0,999}/MediaBox \[ 0 0 %s (273\.6|547\.2) \].*/Creator \(Matplotlib" % _PANELS,
    ".onnx": rb"\x08\x07\x12\x02pe:",
}
"""How the outputs of release 0.1, which has no seal, begin and end. Pictures are told by their sizes."""
_MAX_SEALED_BYTES = 2**28


def check_output(path: Path, *, force: bool, is_ours: Callable[[Path], bool] | None = None) -> None:
    """Refuse now what could not be written, and without `force` what would lose someone's work.

    `is_ours` tells this command's own files, for a format that has no room for a seal.
    """
    try:
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        trial = scratch_path(folder / path.name)
        trial.touch()
        trial.unlink()
        if path.exists() and not path.is_file():
            raise PeError(f"Cannot write {path}: it is not a plain file.")
        if force or not path.exists() or not path.stat().st_size or (is_ours or _is_untouched)(path):
            return
    except OSError as error:
        raise PeError(f"Cannot write {path}: {error.strerror}.") from None
    raise PeError(
        f"{path} exists, and is not this command's own output, or was changed since. Name another file,"
        " or give --force to replace it."
    )


@contextmanager
def output_path(path: Path) -> Iterator[Path]:
    """As `atomic_path`, and the file is then sealed."""
    with atomic_path(path) as scratch:
        yield scratch
        with scratch.open("r+b") as file:
            file.write(_seal(file.read(), path))


def _seal(data: bytes, path: Path) -> bytes:
    return _AROUND_SEAL[path.suffix.lower()] % (_SEAL + hashlib.sha256(data).hexdigest().encode())


def _is_untouched(path: Path) -> bool:
    if path.stat().st_size > _MAX_SEALED_BYTES:
        return False
    data = path.read_bytes()
    if _SEAL not in data:
        return bool((known := _UNSEALED.get(path.suffix.lower())) and re.match(known, data, re.DOTALL))
    body = data[: -len(_seal(b"", path))]
    return data == body + _seal(body, path)

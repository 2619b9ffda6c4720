"""Reads the space bar in the terminal of a deployment."""

import os
import select
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_STDIN = 0
_POLL_S = 0.1


@contextmanager
def space_bar(on_press: Callable[[], None]) -> Iterator[bool]:
    """Call `on_press` from a thread at each space. Yields False if there is no terminal to read."""
    if not _owns_terminal():
        yield False
        return
    settings, done = termios.tcgetattr(_STDIN), threading.Event()

    def read() -> None:
        with suppress(OSError):  # the terminal has hung up, which ends the deployment
            while not done.is_set():
                if select.select([_STDIN], [], [], _POLL_S)[0]:
                    if not (keys := os.read(_STDIN, 256)):
                        return
                    if b" " in keys:
                        on_press()
                elif _owns_terminal() and termios.tcgetattr(_STDIN)[tty.LFLAG] & termios.ICANON:
                    tty.setcbreak(_STDIN, termios.TCSANOW)  # a shell undoes this after Ctrl-Z

    tty.setcbreak(_STDIN)
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        yield True
    finally:
        done.set()
        reader.join(2 * _POLL_S)
        with suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSANOW, settings)


def _owns_terminal() -> bool:
    try:
        return os.tcgetpgrp(_STDIN) == os.getpgrp()
    except OSError:
        return False

"""MySQL and MariaDB go on with a statement whose client has died, so a small process outlives ours to stop it.

That process runs this file, which therefore imports nothing else of ours.
"""

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import Any

_SECONDS = 2  # to connect, and for each answer


class Watchdog:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._watched: set[int] = set()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def watching(self, login: dict[str, Any], number: int) -> Iterator[None]:
        """`number` is the server's for a connection. `login` goes through a pipe, so no list of processes shows it."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = _start()
            self._watched.add(number)
            self._tell(login)
        try:
            yield
        finally:
            with self._lock:
                self._watched.discard(number)
                self._tell(login)

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            process.communicate()

    def _tell(self, login: dict[str, Any]) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps([login, list(self._watched)]).encode() + b"\n")


def stop_statements(login: dict[str, Any], numbers: Iterable[int]) -> None:
    """Every account may stop its own."""
    import pymysql

    settings: dict[str, Any] = login | {"connect_timeout": _SECONDS, "read_timeout": _SECONDS}
    with pymysql.connect(**settings) as connection, connection.cursor() as cursor:
        for number in numbers:
            with contextlib.suppress(pymysql.OperationalError):  # it has ended
                cursor.execute(f"KILL QUERY {number:d}")


def _start() -> "subprocess.Popen[bytes]":
    """In a session of its own, so that a signal to our group does not reach it."""
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _watch() -> None:
    """The input ends when the other process does."""
    login: dict[str, Any] = {}
    numbers: list[int] = []
    for line in sys.stdin:
        login, numbers = json.loads(line)
    if numbers:
        stop_statements(login, numbers)


if __name__ == "__main__":
    _watch()

"""Tell whether a file has changed, without reading it."""

import os


def identity_of(status: os.stat_result) -> tuple[int, int, int, int]:
    """A file that is replaced can keep its size and its time of modification, but not the rest."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def version_of(status: os.stat_result) -> str:
    """The same as text, to be stored."""
    return " ".join(map(str, identity_of(status)))

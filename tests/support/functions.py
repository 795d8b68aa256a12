"""Functions for the tests' teams."""

import asyncio
import datetime
import os
import threading
import time
from pathlib import Path

_PATIENCE = 120  # seconds
_meeting = threading.Barrier(2)


def echo(text: str):
    return text


def split(text: str):
    return text.split()


def picky(text: str):
    if "bad" in text:
        raise ValueError(f"cannot take {text}")
    return text.upper()


def stretch(text: str):
    return text.replace(" ", "-" * 40_000)


def meet(text: str):
    """Returns only if another call is running at the same time."""
    _meeting.wait(timeout=_PATIENCE)
    return text


async def files(text: str):
    """Does each of `touch:NAME`, `await:NAME`, `need:NAME` and `log:WORD` in the current folder."""
    for verb, _, name in (order.partition(":") for order in text.split()):
        if verb == "touch":
            Path(name).touch()
        elif verb == "need":
            Path(name).stat()
        elif verb == "log":
            with open("log", "a") as log:
                log.write(f"{name}\n")
        elif verb == "await":
            async with asyncio.timeout(_PATIENCE):
                while not Path(name).exists():
                    await asyncio.sleep(0.01)
    return text


def hang(text: str):
    time.sleep(_PATIENCE)


async def block(text: str):
    """Holds up the loop, which all async functions share, until the file `text` exists."""
    deadline = time.monotonic() + _PATIENCE
    while not Path(text).exists() and time.monotonic() < deadline:
        time.sleep(0.01)


def noisy(text: str):
    print("noise")
    os.system("echo noise")
    return text


def days_after(start: datetime.date, days: int = 1) -> str:
    """The date some days later."""
    return str(start + datetime.timedelta(days))

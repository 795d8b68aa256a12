"""The one event loop on which every session runs, so that kernels and connections outlast a call from plain code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

_T = TypeVar("_T")
_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def loop(name: str = "orchestrator") -> asyncio.AbstractEventLoop:
    with _starting:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=name, daemon=True).start()
    return _loops[name]


async def apart(work: Coroutine[Any, Any, _T]) -> _T:
    """Await a user's coroutine on a loop of their own, where one that blocks holds up no timeout and no Ctrl-C."""

    async def guarded() -> _T:
        try:
            return await work
        except (SystemExit, KeyboardInterrupt) as error:  # which would stop the loop for good
            raise RuntimeError(repr(error)) from None

    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(guarded(), loop("functions")))


async def in_thread(work: Callable[[], Any]) -> Any:
    """A thread of its own, and a daemon: a function that hangs must hold up neither other steps nor the exit."""
    future: Future[Any] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                carried = isinstance(error, Exception) and not isinstance(error, StopIteration)  # by a future
                future.set_exception(error if carried else RuntimeError(repr(error)))

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def submit(work: Coroutine[Any, Any, _T]) -> Future[_T]:
    return asyncio.run_coroutine_threadsafe(work, loop())


def run(work: Coroutine[Any, Any, _T]) -> _T:
    """Wait for `work`. On Ctrl-C, cancel it and let it clean up first."""
    task = submit(_as_task(work)).result()
    try:
        submit(asyncio.wait([task])).result()
    except KeyboardInterrupt:
        loop().call_soon_threadsafe(task.cancel)
        submit(asyncio.wait([task])).result()
        raise
    return task.result()


async def _as_task(work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
    return asyncio.create_task(work)

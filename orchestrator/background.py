"""The one event loop on which every session runs, so that kernels and connections outlast a call from plain code."""

import asyncio
import contextlib
import inspect
import itertools
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future, wait
from typing import Any, Generic, TypeVar

from orchestrator.errors import UsageError

_T = TypeVar("_T")
_ENGINE = "orchestrator"
_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()
_waiting: set[str] = set()  # the threads that wait for a session, by name


def loop(name: str = _ENGINE) -> asyncio.AbstractEventLoop:
    with _starting:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=name, daemon=True).start()
    return _loops[name]


def is_on_loop() -> bool:
    return threading.current_thread().name == _ENGINE


@contextlib.contextmanager
def blocking() -> Iterator[None]:
    """Around a wait for the loop. On the loop's own thread it would never end, so there it is refused."""
    if is_on_loop():
        raise UsageError(
            "This call would block the event loop that it waits for. In a worker's `run`, await `ask_async` or "
            "`stream_async`, or make the call through `asyncio.to_thread`."
        )
    name = threading.current_thread().name
    _waiting.add(name)
    try:
        yield
    finally:
        _waiting.discard(name)


def _loop_for_functions() -> asyncio.AbstractEventLoop:
    """An async function that waits for a session of its own holds up its loop, so that session's get another."""
    names = (f"functions-{number}" for number in itertools.count())
    return loop(next(name for name in names if name not in _waiting))


async def call_off_loop(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    """Call a user's function, plain or async, where one that blocks holds up no timeout and no Ctrl-C.

    An iterator that it returns is read to a list there too.
    """

    def call() -> Any:
        value = function(*arguments, **named)
        return list(value) if isinstance(value, Iterator) else value

    value = call() if inspect.iscoroutinefunction(function) else await _in_thread(call)
    if not inspect.isawaitable(value):
        return value
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_without_exit(value), _loop_for_functions()))


async def _without_exit(work: Awaitable[_T]) -> _T:
    try:
        return await work
    except (SystemExit, KeyboardInterrupt) as error:  # which would stop the loop for good
        raise RuntimeError(repr(error)) from None


async def _in_thread(work: Callable[[], Any]) -> Any:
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


class Task(Generic[_T]):
    """Work on the loop that another thread can cancel. `ended` is set only once the work has cleaned up."""

    def __init__(self) -> None:
        self.ended: Future[_T] = Future()
        self.ended.set_running_or_notify_cancel()
        self._task: asyncio.Task[_T] | None = None

    def start(self, work: Coroutine[Any, Any, _T]) -> None:
        def create() -> None:
            self._task = asyncio.create_task(work)
            self._task.add_done_callback(self._end)

        loop().call_soon_threadsafe(create)

    def cancel(self) -> None:
        loop().call_soon_threadsafe(lambda: self._task and self._task.cancel())

    def cancel_and_wait(self) -> None:
        # The garbage collector may close a stream on the loop's own thread, where waiting would never end.
        if not self.ended.done():
            self.cancel()
            if not is_on_loop():
                wait([self.ended])

    def _end(self, task: asyncio.Task[_T]) -> None:
        if error := CancelledError() if task.cancelled() else task.exception():
            self.ended.set_exception(error)
        else:
            self.ended.set_result(task.result())


def run(work: Coroutine[Any, Any, _T]) -> _T:
    """Wait for `work`. On Ctrl-C, cancel it and let it clean up first."""
    task = Task[_T]()
    if is_on_loop():
        work.close()  # it is about to be refused
    with blocking():
        task.start(work)
        try:
            return task.ended.result()
        finally:
            task.cancel_and_wait()

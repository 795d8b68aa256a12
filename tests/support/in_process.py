"""The command's `main`, called here as if in a process of its own. Starting a real one costs a second of imports."""

import atexit
import contextlib
import importlib
import logging
import os
import subprocess
import sys
import tempfile
import threading
from unittest import mock

from orchestrator import Session
from orchestrator.cli import main
from orchestrator.cli.ui import screen
from orchestrator.transcript.logs import COMPONENTS


def run(arguments, input, env, user_folder):
    """What `subprocess.run` would give. Modules from `user_folder` are imported afresh."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, env))
        stack.enter_context(contextlib.chdir("."))
        stack.enter_context(own_imports(user_folder))
        stack.enter_context(_own_logging())
        stdin, stdout, stderr = [stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        stdin.write(input)
        stdin.seek(0)
        with _stream("stdin", 0, stdin), _stream("stdout", 1, stdout), _stream("stderr", 2, stderr), _own_ending():
            try:
                code = main(arguments)
            except SystemExit as error:  # from argparse
                code = error.code
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(arguments, code, stdout.read(), stderr.read())


@contextlib.contextmanager
def own_imports(user_folder):
    """Inside, no module from `user_folder` is loaded yet. Those that get loaded are forgotten afterwards."""
    earlier = _unload(user_folder)
    importlib.invalidate_caches()
    try:
        with mock.patch.object(sys, "path", list(sys.path)):
            yield
    finally:
        _unload(user_folder)
        sys.modules.update(earlier)


def _unload(folder):
    prefix = f"{folder}{os.sep}"
    unloaded = {}
    for name, module in sys.modules.copy().items():  # another thread may be importing
        file = getattr(module, "__dict__", {}).get("__file__")  # asking a lazy module itself would load it
        if isinstance(file, str) and file.startswith(prefix):
            unloaded[name] = sys.modules.pop(name)
    return unloaded


@contextlib.contextmanager
def _stream(name, descriptor, file):
    """Redirects the descriptor too, since the command and its children write to it directly."""
    saved = os.dup(descriptor)
    os.dup2(file.fileno(), descriptor)
    mode = "r" if name == "stdin" else "w"
    try:
        with (
            open(descriptor, mode, buffering=1, encoding="utf-8", closefd=False) as stream,
            mock.patch.object(sys, name, stream),
        ):
            yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


@contextlib.contextmanager
def _own_logging():
    """Without pytest's handlers and hooks, which would keep a thread's or a task's traceback off standard error."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(threading, "excepthook", threading.__excepthook__))
        stack.enter_context(mock.patch.object(sys, "unraisablehook", sys.__unraisablehook__))
        stack.enter_context(mock.patch.object(logging.getLogger(), "handlers", []))
        ours = logging.getLogger("orchestrator")
        stack.enter_context(mock.patch.object(ours, "handlers", list(ours.handlers)))
        for name in COMPONENTS:
            logger = ours.getChild(name)
            stack.callback(logger.setLevel, logger.level)
        yield


@contextlib.contextmanager
def _own_ending():
    """Does what the end of a process would: closes the sessions left open, and the stream of answers."""
    with mock.patch.object(atexit, "register", wraps=atexit.register) as register:
        try:
            yield
        finally:
            for call in register.call_args_list:
                owner = getattr(call.args[0], "__self__", None)
                if isinstance(owner, Session):
                    owner.close()
            register.reset_mock()
            if screen._answers:
                screen._answers.close()
                screen._answers = None

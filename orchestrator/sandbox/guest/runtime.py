"""Set the kernel up for generated code, and tell the host what each cell came to."""

import builtins
import gc
import importlib
import json
import logging
import os
import re
import shutil
import sys
import traceback
import types
import warnings
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython

from . import formulas, frames, printing, variables

LONGEST_VALUE = 20_000_000
MOST_OPENED = 2000

_ONLY_WRITES = re.compile(r".*\.write(?:_text|_bytes)?\(.*\)$")  # its value, a length, would pass for the answer

_shell = get_ipython()
_last: list[Any] = []
_opened: set[str] = set()  # the real paths of the files that this cell has read
_helpers: dict[str, Any] = {}
_home = os.getcwd()
# From the package that the sandbox was handed. It has `set_up`, `look`, `offer`, `take_notes` and `READ_EVENT`.
_handed = importlib.import_module(f"{__package__}.for_code")


def set_up() -> None:
    warnings.simplefilter("ignore")
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # its notices about fonts would pass for output
    np.set_printoptions(legacy="1.25", suppress=True)  # 0.5, not np.float64(0.5) or 5e-01
    pd.set_option("display.width", 200, "display.max_columns", 50, "display.max_colwidth", 120)
    pd.set_option("display.max_rows", printing.MOST_ROWS, "display.min_rows", 60, "display.float_format", _all_digits)
    _shell.user_ns.update(_handed.set_up())
    formulas.set_up()
    _shell.user_ns.update(pd=pd, np=np, display=printing.show, exit=sys.exit, quit=sys.exit)
    _shell.display_formatter.active_types = ["text/plain"]
    _shell.showtraceback = _shell.showsyntaxerror = lambda *_, **__: None
    _shell.displayhook.do_full_cache = False
    _shell.events.register("post_run_cell", _last.append)
    _shell.events.register("pre_run_cell", _before_cell)
    variables.ignore(_shell.user_ns)
    sys.addaudithook(_copy_on_write)
    sys.addaudithook(_note_reading)
    gc.freeze()  # what was imported stays, so no collection need look at it
    gc.enable()


def call(name: str, arguments: str) -> str:
    """The host's way in. Arguments and results are JSON."""
    functions: dict[str, Any] = {
        "define": define,
        "finish": finish,
        "look": look,
        "offer": _handed.offer,
        "save": variables.save,
        "load": variables.load,
    }
    return json.dumps(functions[name](_shell.user_ns, **json.loads(arguments)), default=str)


def define(namespace: dict[str, Any], helpers: list[dict[str, str]]) -> str | None:
    """Give the code the user's functions. Returns what went wrong, if anything did."""
    for helper in helpers:
        name = f"helpers_{os.path.basename(helper['module'])[:-3]}" if helper["source"] else helper["module"]
        try:
            if helper["source"] and getattr(sys.modules.get(name), "__file__", None) != helper["module"]:
                sys.modules[name] = module = types.ModuleType(name)
                module.__file__ = helper["module"]
                formulas.note_code(helper["source"])
                exec(compile(helper["source"], helper["module"], "exec"), vars(module))
            _helpers[helper["name"]] = getattr(importlib.import_module(name), helper["name"])
        except Exception as error:
            return f"Importing {helper['module']} in the sandbox failed with {type(error).__name__}: {error}"
    variables.ignore(_helpers)
    return None


def look(namespace: dict[str, Any], files: list[str]) -> Any:
    return _handed.look(variables.own(namespace), files)


def finish(namespace: dict[str, Any], code: str, end_mark: str) -> dict[str, Any]:
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    result = _last.pop() if _last else None
    error = result and (result.error_before_exec or result.error_in_exec)
    if isinstance(error, SystemExit) and not error.code:
        error = None
    value = result.result if result and not _ONLY_WRITES.match(code.rstrip().rpartition("\n")[2]) else None
    charts = sys.modules.get(f"{__package__}.charts")
    try:
        if charts:
            charts.close_all(save=error is None)
        shown = _shown(value)
        frames.note(value)
        items = printing.items(value if shown else None)
    except Exception as failure:
        error, shown, items = failure, "", None
    os.chdir(_home)
    os.write(1, end_mark.encode())
    return {
        "value": shown[:LONGEST_VALUE],
        "items": items,
        "tables": frames.tables,
        "is_cut": len(shown) > LONGEST_VALUE or printing.was_abridged(value),
        "error": _described(error, code) if error else None,
        "line": _failing_line(error, code) if error else None,
        "opened": sorted(_opened),
        "notes": [*_handed.take_notes(), *(charts.take_notes() if charts else ())],
    }


def _shown(value: Any) -> str:
    sample = value.flat[0] if isinstance(value, np.ndarray) and value.size else value
    sample = sample[0] if isinstance(sample, list | tuple) and sample else sample
    return "" if value is None or type(sample).__module__.startswith("matplotlib") else str(value)


def _failing_line(error: BaseException, code: str) -> int | None:
    """In the cell itself. Frames inside libraries only distract."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    number = None
    if isinstance(error, SyntaxError):
        number = error.lineno
    elif frames:
        number = frames[0].lineno
    return number if number and number <= code.count("\n") + 1 else None


def _described(error: BaseException, code: str) -> str:
    if isinstance(error, SyntaxError):
        return f"Line {error.lineno}: {(error.text or '').strip()}\nSyntaxError: {error.msg}"
    lines, number = code.split("\n"), _failing_line(error, code)
    where = f"Line {number}: {lines[number - 1].strip()}\n" if number else ""
    message = re.sub(r"\s+", " ", str(error))[:1000]
    return f"{where}{type(error).__name__}{': ' if message else ''}{message}"


def _all_digits(number: float) -> str:
    """pandas would print 1234567890.55 as 1.234568e+09."""
    is_ordinary = 1e-3 <= abs(number) < 1e16
    return repr(float(f"{round(number, 6):.15g}")) if is_ordinary else str(float(f"{number:.6g}"))


def _before_cell(cell: Any) -> None:
    formulas.note_code(cell.raw_cell)
    builtins.input = _no_input
    printing.start()
    _opened.clear()
    _shell.user_ns.update(_helpers)  # `total = total(df)` must not cost the next step its function


def _no_input(*_: object) -> str:
    raise EOFError("nobody can type here; take values from the task")


def _note_reading(event: str, arguments: tuple[Any, ...]) -> None:
    is_reading = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_TRUNC)
    is_reading = is_reading or event in ("sqlite3.connect", _handed.READ_EVENT)
    if is_reading and isinstance(arguments[0], str | os.PathLike):
        path = os.path.abspath(arguments[0])
        if path.startswith(_home + os.sep) and len(_opened) < MOST_OPENED:
            _opened.add(os.path.realpath(path))


def _copy_on_write(event: str, arguments: tuple[Any, ...]) -> None:
    """Writing to a workspace file's name makes the session its own copy. A convenience: the sandbox is the guard."""
    if event != "open" or isinstance(arguments[0], int) or not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))
    if path.startswith(_home + os.sep) and os.path.islink(path):
        original = os.path.realpath(path)
        os.unlink(path)
        if not arguments[2] & os.O_TRUNC:
            shutil.copyfile(original, path)

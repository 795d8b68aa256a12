"""Arguments in, exit code out. A command's module is imported only when it is run."""

import contextlib
import importlib
import io
import os
import sys
from collections.abc import Sequence

from orchestrator.cli.arguments import parse
from orchestrator.cli.choosing import choose_model
from orchestrator.cli.config import apply_defaults
from orchestrator.errors import ModelError, OrchestratorError, SandboxError, StorageError


def main(argv: Sequence[str] | None = None) -> int:
    _tolerate_any_text()
    arguments = parse(sys.argv[1:] if argv is None else argv)
    module, _, function = arguments.handler.partition(":")
    try:
        apply_defaults(arguments)
        choose_model(arguments)
        importlib.import_module("orchestrator.transcript.partials").sweep()
        code: int = getattr(importlib.import_module(f"orchestrator.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # whoever was reading has what they wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OrchestratorError, OSError) as error:
        from orchestrator.text import harmless

        with contextlib.suppress(OSError):
            print(f"orchestrator: {harmless(str(error))}", file=sys.stderr)
        return 1 if isinstance(error, ModelError | SandboxError | StorageError | OSError) else 2
    return code


def _tolerate_any_text() -> None:
    for stream, errors in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            is_ascii_input = stream is sys.stdin and stream.encoding.lower() in ("ascii", "ansi_x3.4-1968")
            stream.reconfigure(encoding="utf-8" if is_ascii_input else None, errors=errors)

"""`-v` and `--log`."""

import logging
import sys
import time
from argparse import Namespace

from orchestrator.errors import UsageError, did_you_mean
from orchestrator.text import harmless
from orchestrator.transcript import logs


def start_logging(arguments: Namespace) -> None:
    components = arguments.log.split(",") if arguments.log else logs.COMPONENTS
    for name in components:
        if name not in logs.COMPONENTS:
            known = ", ".join(logs.COMPONENTS)
            raise UsageError(f"--log knows no {name!r}.{did_you_mean(name, logs.COMPONENTS)} It takes: {known}.")
    if arguments.verbosity or arguments.log:
        level = (logging.INFO, logging.INFO, logging.DEBUG, logs.PROMPTS)[min(arguments.verbosity, 3)]
        logging.getLogger("orchestrator").addHandler(_ToStandardError())
        for name in components:
            logging.getLogger(f"orchestrator.{name}").setLevel(level)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        moment = time.strftime("%H:%M:%S", time.localtime(record.created))
        # sys.stderr is looked up each time, because the live display replaces it.
        print(f"{moment} {record.name.partition('.')[2]}: {harmless(record.getMessage())}", file=sys.stderr)

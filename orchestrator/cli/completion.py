"""`completion`."""

import argparse
from argparse import Namespace

import shtab

from orchestrator.cli.arguments import build

_FILES = ("FILE", "FILE_OR_NAME", "PATH", "REQUESTS", "RESULTS", "CASES")


def completion(arguments: Namespace) -> int:
    _mark_paths(parser := build())
    print(shtab.complete(parser, arguments.shell))
    return 0


def _mark_paths(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if action.metavar == "DIR" or action.metavar in _FILES:
            vars(action)["complete"] = shtab.DIRECTORY if action.metavar == "DIR" else shtab.FILE
        for command in action.choices.values() if isinstance(action.choices, dict) else ():
            _mark_paths(command)

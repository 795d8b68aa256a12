"""The commands and their options."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from orchestrator import __version__

_OPTIONS: dict[str, dict[str, Any]] = {
    "--team": {"metavar": "FILE_OR_NAME", "help": "a team file, or the name of a shipped team"},
    "--model": {"metavar": "SPEC", "help": "embedded, FILE.gguf, hf:REPO[/FILE], ollama:NAME, openai:NAME, or NAME"},
    "--base-url": {"metavar": "URL", "help": "the OpenAI-compatible server that has the model NAME"},
    "--workspace": {"metavar": "DIR", "help": "the folder with your files (default: .)"},
    "--sessions": {"metavar": "DIR", "default": "sessions", "help": "where sessions are kept (default: ./sessions)"},
    "--json": {"action": "store_true", "help": "print JSON"},
    "--yes": {"action": "store_true", "help": "approve whatever a worker asks to do"},
    "--output": {"metavar": "DIR", "help": "also copy the turn's artifacts here"},
}
_LIVE = ("--team", "--model", "--base-url", "--workspace", "--sessions", "--json", "--yes")


def build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="orchestrator",
        description="Ask about your files in plain words. With no command, starts the chat.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"orchestrator {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, handler: str, summary: str, *options: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(
            handler=handler, **{option[2:].replace("-", "_"): None for option in _OPTIONS if option not in options}
        )
        for option in options:
            added.add_argument(option, **_OPTIONS[option])
        added.add_argument(
            "-v", dest="verbosity", action="count", default=0, help="log the lifecycle; -vv decisions; -vvv prompts"
        )
        added.add_argument("--log", metavar="PARTS", help="log only these of session,planner,engine,worker,model")
        return added

    command("chat", "chat:chat", "talk to a team; with piped input, each line is a turn", *_LIVE)
    run = command("run", "turns:run", "take one turn, then exit", *_LIVE, "--output")
    run.add_argument("request", metavar="REQUEST", type=_typed_text, help="what you want, in plain words")
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    starts_chat = not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version"))
    return build().parse_args(["chat", *argv] if starts_chat else argv)


def _typed_text(argument: str) -> str:
    """Under an ASCII locale, UTF-8 arguments arrive as escapes."""
    escaped = any("\udc80" <= character <= "\udcff" for character in argument)
    return os.fsencode(argument).decode(errors="replace") if escaped else argument

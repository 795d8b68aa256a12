"""The commands and their options."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from orchestrator import __version__

_OPTIONS: dict[str, dict[str, Any]] = {
    "--team": {"metavar": "FILE_OR_NAME", "help": "a team file, or the name of a shipped team"},
    "--model": {
        "metavar": "SPEC",
        "help": (
            "embedded, FILE.gguf, hf:REPO[:QUANT], or a NAME after anthropic:, openai:, gemini:, openrouter:, "
            "ollama:, lmstudio: or llamacpp:, or with --base-url"
        ),
    },
    "--base-url": {"metavar": "URL", "help": "the OpenAI-compatible server that has the model NAME"},
    "--workspace": {"metavar": "DIR", "help": "the folder with your files (default: .)"},
    "--sessions": {"metavar": "DIR", "help": "where sessions are kept (default: ./sessions)"},
    "--json": {"action": "store_true", "help": "print JSON"},
    "--yes": {"action": "store_true", "help": "approve whatever a worker asks to do"},
    "--index": {"metavar": "FILE", "default": "kb.sqlite", "help": "the knowledge base (default: kb.sqlite)"},
    "--session": {"metavar": "ID", "help": "continue this session"},
    "--output": {"metavar": "DIR", "help": "also copy the turn's artifacts here"},
    "--plan-only": {"action": "store_true", "help": "plan, and run no step; `resume` runs the plan"},
    "--plan": {"metavar": "FILE", "help": "run the steps in this JSON or YAML file as the first plan"},
    "--confirm": {"action": "store_true", "help": "show each turn's plan, to be run, changed or dropped"},
}
_SETTING: dict[str, Any] = {"metavar": "NAME=VALUE", "action": "append", "default": []}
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
        added.set_defaults(options=options, takes_defaults=name != "init")
        for option in options:
            added.add_argument(option, **_OPTIONS[option])
        added.add_argument(
            "-v", dest="verbosity", action="count", default=0, help="log the lifecycle; -vv decisions; -vvv prompts"
        )
        added.add_argument("--log", metavar="PARTS", help="log only these of session,planner,engine,worker,model")
        return added

    command(
        "chat", "chat:chat", "talk to a team; with piped input, each line is a turn", *_LIVE, "--session", "--confirm"
    )
    planning = ("--plan", "--plan-only", "--confirm")
    run = command("run", "turns:run", "take one turn, then exit", *_LIVE, "--session", "--output", *planning)
    summary = "what you want, in plain words; with --plan it may be left out"
    run.add_argument("request", metavar="REQUEST", nargs="?", default="", type=_typed_text, help=summary)
    run.add_argument("--set", help="give a parameter of the plan its value", type=_typed_text, **_SETTING)

    summary = "a web page to work in, and the team as an OpenAI-compatible model and an MCP server"
    serve = command("serve", "serve:serve", summary, *_LIVE[:5], "--yes")
    serve.add_argument("--port", type=int, default=8765, metavar="N", help="default: 8765; 0 takes a free one")
    serve.add_argument("--host", default="127.0.0.1", metavar="H", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument("--allow-host", action="append", default=[], metavar="NAME", help="another name that it goes by")
    serve.add_argument("--public-url", default="", metavar="URL", help="where the readers of its links reach it")
    serve.add_argument("--stdio", action="store_true", help="be an MCP server on standard input and output instead")

    def on_session(name: str, handler: str, summary: str, *options: str) -> argparse.ArgumentParser:
        added = command(name, handler, summary, *dict.fromkeys((*options, "--sessions", "--json")))
        added.add_argument("id", metavar="ID", help="a session's id or part of it, `last`, or a transcript's path")
        return added

    sessions = command("sessions", "sessions:sessions", "list, rename or delete sessions", "--sessions", "--json")
    sessions.add_argument("action", nargs="?", choices=("list", "rename", "delete"), default="list")
    sessions.add_argument("id", metavar="ID", nargs="?", help="a session's id or part of it, or `last`")
    sessions.add_argument("title", metavar="TITLE", nargs="*", type=_typed_text, help="its new title")
    sessions.add_argument("--yes", action="store_true", help="delete without asking")
    on_session("show", "records:show", "display a session")
    on_session("resume", "turns:resume", "finish an interrupted turn or run a held plan; then chat", *_LIVE)
    on_session("replay", "records:replay", "check the engine, or a changed team, against a recording", "--team")
    fork = on_session("fork", "records:fork", "copy a session up to a turn, and print the new id", *_LIVE[:4])
    fork.add_argument("--turn", type=int, metavar="N", help="how many turns to keep (default: all)")
    summary = "run a session's steps again on today's files, with no model"
    on_session("rerun", "turns:rerun", summary, "--team", "--workspace", "--yes", "--output")
    undo = on_session("undo", "undo:undo", "restore the files that a session's last changing turn changed")
    undo.add_argument("--yes", action="store_true", help="also where you have edited them since")
    export = on_session(
        "export", "records:export", "write a session as a report, a page, a notebook, a script or a plan, or its table"
    )
    formats = ("md", "html", "report", "ipynb", "py", "csv", "docx", "xlsx", "yaml")
    export.add_argument("--format", choices=formats, help="default: by the file's ending, or md")
    export.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    export.add_argument("--param", help="in a plan file, make VALUE a parameter", type=_typed_text, **_SETTING)

    config = command("config", "config:config", "show or set your default model, team and sessions folder", "--json")
    config.add_argument("action", nargs="?", choices=("set", "unset"))
    config.add_argument("key", metavar="KEY", nargs="?", help="model, base-url, team or sessions")
    config.add_argument("value", metavar="VALUE", nargs="?")
    completion = command("completion", "completion:completion", "print a script that completes commands in your shell")
    completion.add_argument("shell", choices=("bash", "zsh", "tcsh"))

    init = command("init", "teams:init", "write a starter team", "--team")
    init.add_argument("file", metavar="FILE", nargs="?", default="team.yaml", help="default: team.yaml")
    command("check", "teams:check", "diagnose a team, its plugins, its endpoints and the sandbox", *_LIVE[:5], "--json")
    skills = command("skills", "teams:skills", "list, show or delete saved skills", "--team", "--sessions", "--json")
    skills.add_argument("action", nargs="?", choices=("list", "show", "delete"), default="list")
    skills.add_argument("name", metavar="NAME", nargs="?")

    summary = "show the tables, joins and documents of a folder; no model is called"
    command("data", "data:data", summary, "--workspace", "--team", "--sessions", "--json")
    remember = command("remember", "data:remember", "add a standing note to ORCHESTRATOR.md", "--workspace")
    remember.add_argument("text", metavar="TEXT", type=_typed_text, help="what every later answer should follow")
    ingest = command("ingest", "knowledge:ingest", "add documents to a knowledge base", "--index", "--team", "--json")
    ingest.add_argument("paths", metavar="PATH", nargs="+", help="files and folders")
    search = command("search", "knowledge:search", "search a knowledge base", "--index", "--team", "--json")
    search.add_argument("query", metavar="QUERY", type=_typed_text, help="`-` reads one query a line")
    search.add_argument("-k", type=int, default=5, metavar="N", help="how many passages (default: 5)")

    batch = command("batch", "batch:batch", "run many requests, each in a session of its own", *_LIVE, "--plan-only")
    batch.add_argument("requests", metavar="REQUESTS", help='a file with {"id": ..., "request": ...} on each line')
    batch.add_argument("-o", "--output", metavar="RESULTS", required=True, help="the file that results are added to")
    score = command("eval", "evaluate:evaluate", "score a team on cases with known outcomes", *_LIVE)
    score.add_argument("requests", metavar="CASES", help='a file with {"request": ..., "expect": ...} on each line')
    score.add_argument("-o", "--output", metavar="RESULTS", help="the file of results (default: beside the sessions)")
    for many, jobs in ((batch, 4), (score, 1)):
        many.add_argument("--jobs", type=int, default=jobs, metavar="N", help=f"how many run at once (default: {jobs})")
        many.add_argument("--retry-failed", action="store_true", help="also redo any TaskFailure or Interrupted")
        many.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster; `local` starts a private one")
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    starts_chat = not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version"))
    parser = build()
    if argv and argv[0] == "sessions":
        return _parse_intermixed(parser, argv)
    return parser.parse_args(["chat", *argv] if starts_chat else argv)


def _parse_intermixed(parser: argparse.ArgumentParser, argv: Sequence[str]) -> argparse.Namespace:
    """Plain parsing settles every optional word at the first, and so would refuse `sessions delete --yes ID`."""
    commands = next(action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    command: argparse.ArgumentParser = commands.choices[argv[0]]
    return command.parse_intermixed_args(argv[1:])


def _typed_text(argument: str) -> str:
    """Under an ASCII locale, UTF-8 arguments arrive as escapes."""
    escaped = any("\udc80" <= character <= "\udcff" for character in argument)
    return os.fsencode(argument).decode(errors="replace") if escaped else argument

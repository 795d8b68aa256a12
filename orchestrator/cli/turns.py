"""The commands that take turns without the chat."""

from argparse import Namespace
from pathlib import Path

from orchestrator.cli.chat import Chat
from orchestrator.cli.terminal import EXIT_CODES, Terminal, overrides_in
from orchestrator.core.result import Result
from orchestrator.engine.plan_file.parameters import settings_in
from orchestrator.errors import UsageError
from orchestrator.session.api import absolute
from orchestrator.session.output import copy_artifacts
from orchestrator.transcript.load import find, load


def run(arguments: Namespace) -> int:
    if not (arguments.request or arguments.plan):
        raise UsageError('The request is empty. Say what you want done, as in: orchestrator run "...", or give --plan.')
    params = settings_in(arguments.set, "--set")
    output = _output_folder(arguments.output)
    with Terminal(arguments) as terminal:
        terminal.open(arguments.session, **overrides_in(arguments))
        result = terminal.take_turn(
            arguments.request, plan=arguments.plan, params=params, plan_only=arguments.plan_only
        )
        if output:
            _copy_artifacts(terminal, result, output)
        return EXIT_CODES[result.stop]


def resume(arguments: Namespace) -> int:
    with Terminal(arguments) as terminal:
        terminal.open(arguments.id, **overrides_in(arguments))
        result = terminal.take_turn(None)
        return Chat(terminal).run() if terminal.input.has_terminal and not arguments.json else EXIT_CODES[result.stop]


def rerun(arguments: Namespace) -> int:
    output, code = _output_folder(arguments.output), 0
    with Terminal(arguments) as terminal:
        for result in terminal.rerun(arguments.id, **overrides_in(arguments)):
            is_settled = code == EXIT_CODES["Clarification"]  # a question, which this turn answered
            if code == 0 or is_settled or result.stop == "Interrupted":
                code = EXIT_CODES[result.stop]
            if output:
                _copy_artifacts(terminal, result, output)
    return code


def _output_folder(name: str | None) -> Path | None:
    if name is None:
        return None
    try:
        absolute(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--output {name} cannot be made a folder: {error.strerror}. Choose another.") from None
    return absolute(name)


def _copy_artifacts(terminal: Terminal, result: Result, output: Path) -> None:
    if result.artifacts:
        files = terminal.session.folder / "files"
        taken = {(output / path.relative_to(files)).resolve() for path in result.artifacts}
        taken = set(filter(Path.exists, taken))
        for wanted, target in copy_artifacts(load(find(terminal.session.folder, terminal.sessions)), output):
            if target != wanted:
                terminal.screen.note(f"Your own {wanted} was not overwritten. The new version is {target}", "yellow")
            elif target.parent == terminal.session.workspace and any(target.name in text for text in result.warnings):
                terminal.screen.note(f"{target} was earlier output, so --output has now replaced it.", "yellow")
            elif target in taken:
                terminal.screen.note(f"Replaced {target}. `orchestrator undo` brings the older file back.")
        terminal.screen.note(f"Copied to {output}")

"""The chat, and its /commands."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator

from orchestrator import background
from orchestrator.cli import records, teams
from orchestrator.cli.terminal import EXIT_CODES, Terminal
from orchestrator.cli.ui import drawing
from orchestrator.core.diagram import mermaid
from orchestrator.core.result import steps_of
from orchestrator.errors import OrchestratorError, UsageError, did_you_mean
from orchestrator.session.fork import fork
from orchestrator.session.live import Overrides
from orchestrator.transcript.load import Recording, find, load


def chat(arguments: Namespace) -> int:
    with Terminal(arguments) as terminal:
        if arguments.session:
            terminal.reopen(arguments.session)
        else:
            terminal.start()
        return Chat(terminal).run()


class Chat:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal, self.screen = terminal, terminal.screen
        self._interactive = terminal.input.has_terminal
        self._commands: dict[str, tuple[Callable[[str], None], str]] = {
            "/help": (self._help, "this list"),
            "/plan": (self._plan, "[mermaid] the latest plan, with the Planner's reasoning"),
            "/stop": (self._stop, "stop the running turn, as Ctrl-C does"),
            "/new": (self._new, "start a new session that carries nothing over"),
            "/sessions": (lambda _: records.list_sessions(self.screen, terminal.sessions), "list sessions"),
            "/show": (lambda id: records.display(self.screen, self._recording(id)), "[ID] display a session"),
            "/resume": (self._resume, "[ID] finish an interrupted turn, here or in another session"),
            "/replay": (self._replay, "[ID] check the engine against a recording"),
            "/fork": (self._fork, "[TURN [MODEL]] go on in a copy of this session"),
            "/rerun": (self._rerun, "[ID] run a session's steps again on today's files"),
            "/save": (self._save, "[NAME] keep the latest code that worked as a skill"),
            "/skills": (self._skills, "[show NAME | delete NAME] the saved skills"),
            "/export": (self._export, "FILE write this session as .md, .html, .ipynb or .py"),
        }

    def run(self) -> int:
        """With piped input, the exit code is the last turn's."""
        code = 0
        for message in self._typed() if self._interactive else sys.stdin or ():
            message = message.strip().removeprefix("\ufeff")
            name, _, rest = message.partition(" ")
            if name in ("/exit", "/quit"):
                break
            try:
                if name.startswith("/") and name[1:].isalpha():
                    self._command(name, rest.strip())
                elif message:
                    code = EXIT_CODES[self.terminal.take_turn(self.terminal.conversation.ask(message)).stop]
            except OrchestratorError as error:
                self.screen.note(str(error), "red")
                code = 2
            if code == EXIT_CODES["Interrupted"] and not self._interactive:
                break
        return 0 if self._interactive else code

    def _typed(self) -> Iterator[str]:
        from orchestrator.cli.ui.editor import Editor

        terminal = self.terminal
        editor = Editor(
            terminal.sessions / ".history",
            lambda: [*self._commands, "/exit", *(f"@{name}" for name in terminal.conversation.state.cards)],
            lambda: terminal.conversation.folders.workspace,
            terminal.conversation.scrub,
        )
        self.screen.note("Ask about your files. /help lists the commands; Ctrl-D leaves.")
        while True:
            self.screen.note("")
            if terminal.input.queued:
                self.screen.note(f"> {terminal.input.queued[0]}", "bold")
                yield terminal.input.queued.popleft()
                continue
            # A moment later, so that the prompt does not have to compete with the imports.
            background.loop().call_soon_threadsafe(background.loop().call_later, 0.1, terminal.warm_up)
            try:
                message = editor.read(terminal.input.take_draft(), lambda: terminal.view.status)
            except KeyboardInterrupt:
                self.screen.note("Ctrl-D or /exit leaves.")
            except EOFError:
                return
            else:
                yield message

    def _command(self, name: str, rest: str) -> None:
        if name not in self._commands:
            raise UsageError(f"There is no command {name}.{did_you_mean(name, self._commands)} /help lists them.")
        self._commands[name][0](rest)

    def _help(self, _: str) -> None:
        self.screen.banner([*((name, summary) for name, (_, summary) in self._commands.items()), ("/exit", "leave")])
        self.screen.note("\nStart with a worker's name to skip the Planner:")
        for card in self.terminal.conversation.state.rules.cards:
            self.screen.note(f"@{card.name}: {card.description}", "")
        self.screen.note("\nTab completes names and paths. Alt-Enter starts a new line.")

    def _plan(self, form: str) -> None:
        turn = next((turn for turn in reversed(self.terminal.conversation.state.turns) if turn.first_plan), None)
        if turn is None:
            self.screen.note("There is no plan yet.")
            return
        if form.lower() == "mermaid":
            self.screen.answer(mermaid(turn))
            return
        if turn.reasoning:
            self.screen.note(turn.reasoning, "")
        self.screen.show(drawing.plan_tree(steps_of(turn, turn.ending), most=200))

    def _stop(self, _: str) -> None:
        self.screen.note("Nothing is running. Type /stop during a turn to stop it.")

    def _new(self, _: str) -> None:
        current = self.terminal.conversation
        self.terminal.start(Overrides(current.team, workspace=current.folders.workspace))

    def _recording(self, id: str = "") -> Recording:
        return load(find(id or self.terminal.conversation.folder, self.terminal.sessions))

    def _resume(self, id: str) -> None:
        if id:
            self.terminal.reopen(id, Overrides())
        self.terminal.take_turn(self.terminal.conversation.resume())

    def _replay(self, id: str) -> None:
        records.check_replay(self.screen, self._recording(id), None)

    def _fork(self, rest: str) -> None:
        turn, _, model = rest.partition(" ")
        if turn and not turn.isdecimal():
            raise UsageError("Give the number of the last turn to keep, as in /fork 2.")
        copy = fork(self._recording(), int(turn) if turn else None, self.terminal.sessions)
        self.terminal.reopen(str(copy), Overrides(model=model.strip() or None))

    def _rerun(self, id: str) -> None:
        for _ in self.terminal.rerun(self._recording(id), Overrides()):
            pass
        copy = self.terminal.conversation.folder
        self.terminal.close()
        self.terminal.reopen(str(copy), Overrides())  # as an ordinary session, with its models

    def _save(self, name: str) -> None:
        self.screen.note(f"Kept as the skill {self.terminal.conversation.save_skill(name or None).name}.")

    def _skills(self, rest: str) -> None:
        action, _, name = rest.partition(" ")
        teams.manage_skills(self.screen, self.terminal.conversation.executor.library, action or "list", name.strip())

    def _export(self, file: str) -> None:
        if not file:
            raise UsageError("Name a file, as in /export report.html.")
        records.write_export(self.screen, self._recording(), None, file)

"""The chat, and its /commands."""

import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from orchestrator import Transcript
from orchestrator.cli import records, teams
from orchestrator.cli.data import add_note, show_catalogue
from orchestrator.cli.terminal import EXIT_CODES, Terminal, overrides_in
from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.mermaid import mermaid
from orchestrator.cli.undo import restore
from orchestrator.errors import OrchestratorError, UsageError, did_you_mean
from orchestrator.sandbox.backups import Backups
from orchestrator.session.export import FORMATS
from orchestrator.team.loading import team_to_continue
from orchestrator.text import one_line
from orchestrator.transcript.load import Recording, find, load


def chat(arguments: Namespace) -> int:
    with Terminal(arguments) as terminal:
        terminal.open(arguments.session, **overrides_in(arguments))
        return Chat(terminal).run()


class Chat:
    def __init__(self, terminal: Terminal) -> None:
        self.terminal, self.screen = terminal, terminal.screen
        self._interactive = terminal.input.has_terminal
        self._exit_code = 0
        terminal.view.folds_code = self._interactive
        self._commands: dict[str, tuple[Callable[[str], None], str]] = {
            "/help": (self._help, "this list"),
            "/plan": (self._plan, "[mermaid] the latest plan, with the Planner's reasoning"),
            "/confirm": (self._confirm, "[on | off] show each plan first, to be run, changed or dropped"),
            "/retry": (self._retry, "[MODEL] take the last turn again, with another model if you name one"),
            "/pick": (self._pick, "N make reading N of the last answer the answer"),
            "/keep": (self._keep, "[QUESTION] keep the last answer's query, so that its question needs no model"),
            "/back": (self._back, "return to before the last turn, variables included"),
            "/steer": (self._stop, "TEXT during a turn, send this to the Planner, as Tab does"),
            "/data": (self._data, "the tables, joins and documents in the workspace"),
            "/query": (self._query, "the SQL behind the latest answer that had any"),
            "/code": (self._code, "all the code behind the latest answer that had any"),
            "/remember": (self._remember, "TEXT add a standing note, such as what a word means here"),
            "/stop": (self._stop, "stop the running turn, as Ctrl-C does"),
            "/undo": (self._undo, "restore your files as they were before the last turn that changed any"),
            "/new": (self._new, "start a new session that carries nothing over"),
            "/sessions": (lambda _: records.list_sessions(self.screen, terminal.sessions), "list sessions"),
            "/show": (lambda id: records.display(self.screen, self._recording(id)), "[ID] display a session"),
            "/resume": (self._resume, "[ID] finish an interrupted turn, here or in another session"),
            "/replay": (self._replay, "[ID] check the engine against a recording"),
            "/fork": (self._fork, "[TURN [MODEL]] go on in a copy of this session"),
            "/rerun": (self._rerun, "[ID] run a session's steps again on today's files"),
            "/save": (self._save, "[NAME] keep the latest code that worked as a skill"),
            "/skills": (self._skills, "[show NAME | delete NAME] the saved skills"),
            "/export": (
                self._export,
                "[report] FILE write the session as .md, .html, .ipynb or .py, or its table as .csv or .xlsx",
            ),
        }

    def run(self) -> int:
        """With piped input, the exit code is the last turn's."""
        for message in self._typed() if self._interactive else sys.stdin or ():
            message = message.strip().removeprefix("\ufeff")
            name, _, rest = message.partition(" ")
            if name in ("/exit", "/quit"):
                break
            try:
                if name.startswith("/") and name[1:].isalpha():
                    self._command(name, rest.strip())
                elif message:
                    self._say(message)
            except OrchestratorError as error:
                self.screen.note(str(error), "red")
                self._exit_code = 2
            if self._exit_code == EXIT_CODES["Interrupted"] and not self._interactive:
                break
        return 0 if self._interactive else self._exit_code

    def _say(self, message: str) -> None:
        self._exit_code = EXIT_CODES[self.terminal.take_turn(message).stop]

    def _pick(self, number: str) -> None:
        self._say(f"/pick {number}")

    def _keep(self, question: str) -> None:
        self.screen.result(self.terminal.session.keep(question))
        self._exit_code = 0

    def _typed(self) -> Iterator[str]:
        from orchestrator.cli.ui.editor import Editor

        terminal = self.terminal
        editor = Editor(
            terminal.sessions,
            lambda: [*self._commands, "/exit", *(f"@{name}" for name in terminal.session.workers)],
            lambda: terminal.session.workspace,
            terminal.session.redact,
        )
        self.screen.note("Ask about your files. /help lists the commands; Ctrl-D leaves.")
        while True:
            self.screen.note("")
            if terminal.input.queued:
                self.screen.note(f"> {terminal.input.queued[0]}", "bold")
                yield terminal.input.queued.popleft()
                continue
            # A moment later, so that the prompt does not have to compete with the imports.
            threading.Timer(0.1, terminal.session.prepare, [terminal.view.observe]).start()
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
        for name, description in self.terminal.session.workers.items():
            self.screen.note(f"@{name}: {description}", "")
        self.screen.note("\nTab completes names and paths. Alt-Enter starts a new line.")

    def _plan(self, form: str) -> None:
        planned = [result for result in self._recording().results() if result.init_plan]
        if not planned:
            self.screen.note("There is no plan yet.")
        elif form.lower() == "mermaid":
            self.screen.answer(mermaid(planned[-1].plan))
        else:
            if planned[-1].plan_reasoning:
                self.screen.note(planned[-1].plan_reasoning, "")
            self.screen.show(drawing.plan_tree(planned[-1].plan, most=200))

    def _data(self, _: str) -> None:
        team = team_to_continue(self._recording().state.config)
        show_catalogue(self.screen, team, self.terminal.session.workspace, self.terminal.sessions)

    def _query(self, _: str) -> None:
        for turn in reversed(self._recording().state.turns):
            if queries := [action.text for action in turn.actions if action.kind == "sql"]:
                self.screen.show(*(drawing.code(query, "sql") for query in queries))
                return
        self.screen.note("No query has run yet.")

    def _code(self, _: str) -> None:
        for turn in reversed(self._recording().state.turns):
            if actions := [action for action in turn.actions if action.has_effects]:
                self.screen.show(*(drawing.action(each.worker, each.kind, each.text, each.outcome) for each in actions))
                return
        self.screen.note("No code has run yet.")

    def _confirm(self, word: str) -> None:
        if word not in ("", "on", "off"):
            raise UsageError("Write /confirm, /confirm on or /confirm off.")
        self.terminal.confirms = word == "on" if word else not self.terminal.confirms
        self.screen.note("Each plan is shown first." if self.terminal.confirms else "Plans run at once.")

    def _back(self, _: str, model: str | None = None) -> None:
        old = self.terminal.session
        has_changed_files = len(old.messages) in Backups(old.folder).entries()
        question = "That turn changed your files. Restore them first? y (yes) or n (no): "
        if has_changed_files and self._interactive:
            answer = self.screen.choose(question, "yn")
            if not answer or (answer == "y" and not restore(self.screen, old)):
                raise UsageError("The session is as it was.")
        elif has_changed_files:
            raise UsageError("That turn changed your files. Use /undo first, or /fork to keep the changes.")
        self.terminal.switch_to(old.back(model=model))
        self.screen.note(f"Back before: {one_line(old.messages[-1], 200)}")

    def _retry(self, model: str) -> None:
        messages = self.terminal.session.messages
        self._back("", model or None)
        self.terminal.take_turn(messages[-1])

    def _remember(self, text: str) -> None:
        add_note(self.screen, self.terminal.session.workspace, text)

    def _stop(self, _: str) -> None:
        self.screen.note("Nothing is running. This command is for use during a turn.")

    def _undo(self, _: str) -> None:
        restore(self.screen, self.terminal.session)

    def _new(self, _: str) -> None:
        self.terminal.switch_to(self.terminal.session.new())

    def _recording(self, id: str = "") -> Recording:
        return load(self._find(id))

    def _find(self, id: str) -> Path:
        return find(id or self.terminal.session.folder, self.terminal.sessions)

    def _resume(self, id: str) -> None:
        if (path := self._find(id)).parent != self.terminal.session.folder:
            self.terminal.open(path)
        self.terminal.take_turn(None)

    def _replay(self, id: str) -> None:
        records.check_replay(self.screen, self._recording(id), None)

    def _fork(self, rest: str) -> None:
        turn, _, model = rest.partition(" ")
        if turn and not turn.isdecimal():
            raise UsageError("Give the number of the last turn to keep, as in /fork 2.")
        copy = Transcript(self._find(""), sessions=self.terminal.sessions).fork(int(turn) if turn else None)
        self.terminal.open(copy.id, model=model.strip() or None)

    def _rerun(self, id: str) -> None:
        for _ in self.terminal.rerun(self._find(id)):
            pass
        self.terminal.close()
        self.terminal.open(self.terminal.session.folder)  # as an ordinary session, with its models

    def _save(self, name: str) -> None:
        self.screen.note(f"Kept as the skill {self.terminal.session.save_skill(name or None)}.")

    def _skills(self, rest: str) -> None:
        action, _, name = rest.partition(" ")
        teams.manage_skills(self.screen, self.terminal.session.skills_folder, action or "list", name.strip())

    def _export(self, rest: str) -> None:
        if not rest:
            raise UsageError("Name a file, as in /export session.md, or write /export report.")
        format, _, file = rest.partition(" ")
        if format in FORMATS and (file or format == "report"):
            records.write_export(
                self.screen, self._recording(), format, file.strip() or f"report-{self.terminal.session.id}.html"
            )
        else:
            records.write_export(self.screen, self._recording(), None, rest)

"""Show a turn as it happens: redrawn in place on a terminal, line by line elsewhere."""

import contextlib
import time
from collections.abc import Callable, Generator, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from orchestrator.cli.ui import drawing
from orchestrator.cli.ui.screen import Screen
from orchestrator.core import events as ev
from orchestrator.core.result import Result, StepResult
from orchestrator.session.stream import Item, PlanChanged, message_so_far, result_so_far
from orchestrator.text import harmless, last_line, one_line

_STREAMED_LINES = 8
_CHILDREN_SHOWN = 3  # of a fork, unless they fail


class TurnView:
    """Prepares, from a stream's events, what the redrawing thread shows."""

    def __init__(self, screen: Screen) -> None:
        self.prompt: RenderableType | None = None  # what the user is typing meanwhile
        self.folds_code = False
        self._screen = screen
        self._steps: dict[int, StepResult] = {}  # by key
        self._actions: dict[tuple[ev.Job, ...], ev.ActionStarted] = {}  # by the jobs that lead to each
        self._tree: RenderableType | None = None
        self._plan_is_new = False
        self._streamed = ""
        self._unchecked = ""
        self._progress: ev.Progress | None = None
        self._started: float | None = None
        self._spinner = Spinner("line" if screen.console.options.ascii_only else "dots", style="cyan")

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        self._started, self._tree, self._streamed, self._unchecked = time.monotonic(), None, "", ""
        live = Live(console=self._screen.console, get_renderable=self._frame, transient=True, redirect_stdout=False)
        try:
            with live if self._screen.is_live else contextlib.nullcontext():
                yield
        finally:
            self._started = None

    @property
    def status(self) -> str:
        """Slow work that is going on between turns."""
        progress = self._progress
        return f"{progress.label}: {progress.done / progress.total:.0%}" if progress else ""

    def watch(self, stream: Generator[Item | Result, None, None]) -> Result:
        with contextlib.closing(stream):
            while not isinstance(item := next(stream), Result):
                self.observe(item)
        self._tree = None
        self._say_skipped(item.plan)
        return item

    def observe(self, event: Item, within: tuple[ev.Job, ...] = ()) -> None:
        """`within` are the jobs in which the event is nested."""
        screen = self._screen
        match event:
            case ev.TurnStarted(message, rerun=True):
                screen.note(f"\n> {one_line(message, 200)}", "bold")
            case ev.Streamed(job, text):
                self._streamed = text if job else message_so_far(text)
            case ev.ModelCalled():
                self._streamed = ""
            case ev.Notice(text):
                screen.note(text, "yellow")
            case ev.Progress():
                self._advance(event)
            case ev.ReplyRejected(complaint):
                screen.note(f"The Planner's reply was sent back: {complaint}")
            case ev.Planned() if all(job.index is None for job in within):
                self._plan_is_new = True
            case PlanChanged(plan):
                self._show_plan(plan)
            case ev.Nested(job, inner):
                self.observe(inner, (*within, job))
            case ev.ActionStarted(job):
                self._actions[*within, job] = event
            case ev.ActionFinished(job, outcome):
                self._unchecked = self._unchecked or result_so_far(outcome)
                self._show_action((*within, job), outcome)
            case ev.StepFinished() if screen.is_live:
                self._unchecked = ""
            case ev.StepFinished(job, status, outcome):
                self._print_ending((*within, job), status, outcome)

    def _steps_along(self, path: Sequence[ev.Job]) -> list[StepResult]:
        """The step of each job, as far as the plan that was last shown has them."""
        found: list[StepResult] = []
        steps = self._steps
        for job in path:
            if job.key not in steps:
                break
            step = steps[job.key]
            found.append(step)
            inner = step.steps
            if job.index is not None and step.children:
                inner = step.children[job.index].steps
            steps = {each.key: each for each in inner or ()}
        return found

    def _show_action(self, path: tuple[ev.Job, ...], outcome: ev.Outcome) -> None:
        action = self._actions.pop(path)
        is_among_first = all((job.index or 0) < _CHILDREN_SHOWN for job in path)
        if action.kind not in (*ev.READS, "sql", "chart") and (is_among_first or outcome.error):
            worker = "/".join(step.send_to for step in self._steps_along(path))
            self._screen.show(drawing.action(worker, action.kind, action.text, outcome, is_folded=self.folds_code))

    def _print_ending(self, path: tuple[ev.Job, ...], status: str, outcome: ev.Outcome) -> None:
        steps = self._steps_along(path)
        cause = f": {one_line(last_line(outcome.error), 200)}" if outcome.error else ""
        if len(steps) == len(path) and (cause or all(job.index is None for job in path)):
            number = ".".join(str(step.id) for step in steps)
            with contextlib.suppress(OSError):  # not through rich, which would take longer than a quick step
                print(harmless(f"Step {number} {status}{cause}"), file=self._screen.console.file)

    def _say_skipped(self, plan: Sequence[StepResult]) -> None:
        for step in plan:
            if step.is_passed_over:
                self._screen.note(f"Step {step.id} skipped: {one_line(step.result, 200)}")

    def _show_plan(self, plan: Sequence[StepResult]) -> None:
        self._steps = {step.key: step for step in plan}
        if self._screen.is_live:
            self._tree = drawing.plan_tree(plan) if plan else None
        elif self._plan_is_new and plan:
            self._screen.show(drawing.plan_tree(plan))
        self._plan_is_new = False

    def _advance(self, progress: ev.Progress) -> None:
        before, self._progress = self._progress, progress if progress.done < progress.total else None
        tenth = progress.done * 10 // progress.total
        if not self._screen.is_live and (before.done * 10 // before.total != tenth if before else tenth < 10):
            self._screen.note(f"{progress.label} [{'#' * tenth:<10}] {tenth * 10}%")

    def _frame(self) -> RenderableType:
        parts = [self._tree] if self._tree else []
        if self._unchecked:
            parts += [Text("First result, still being checked:", "yellow"), drawing.plain(self._unchecked)]
        if streamed := self._streamed[-self._screen.console.width * _STREAMED_LINES :].strip():
            parts.append(drawing.plain("\n".join(streamed.split("\n")[-_STREAMED_LINES:]), "dim"))
        if progress := self._progress:
            row = Table.grid(padding=(0, 1))
            row.add_row(drawing.plain(self.status), ProgressBar(progress.total, progress.done, width=30))
            parts.append(row)
        self._spinner.update(text=Text(f"{time.monotonic() - (self._started or 0):.0f} s, Ctrl-C to stop", "dim"))
        return Group(*parts, self.prompt or self._spinner)


@contextlib.contextmanager
def working(screen: Screen) -> Iterator[Callable[[ev.Notice | ev.Progress], None]]:
    """A progress bar for work that is not a turn."""
    view = TurnView(screen)
    with view.showing():
        yield view.observe

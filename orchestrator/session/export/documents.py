"""A session to read: Markdown, or one HTML page that holds its own pictures."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.core import events as ev
from orchestrator.core.cells import shown_rows
from orchestrator.core.offers import explanation, headline
from orchestrator.core.result import Result, result_of
from orchestrator.core.state import Turn
from orchestrator.session.export import figures, markup
from orchestrator.text import counted, dollars, harmless, one_line
from orchestrator.transcript.checkpoints import CheckpointStore, open_regular
from orchestrator.transcript.file import DIGEST
from orchestrator.transcript.load import Recording

if TYPE_CHECKING:
    from jinja2 import Environment

LARGEST_PICTURE = 10_000_000  # bytes
_PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}


@dataclass(frozen=True, slots=True)
class TurnSection:
    turn: Turn
    result: Result
    graph: figures.Graph
    bars: list[figures.Bar]
    usage: dict[str, ev.Usage]  # by role
    files: dict[str, Path]  # where each artifact is, as that turn left it
    pictures: dict[str, str]  # data URLs, by file name

    @property
    def sources(self) -> dict[str, str]:
        """The files that it read, with when each was last changed if that is on record."""
        outcomes = [
            self.turn.graph.part(job).outcome for job in self.turn.jobs.finished if job.key in self.turn.graph.steps
        ]
        sources = [source for outcome in outcomes for source in outcome.sources]
        named = {file: "" for source in sources for file in source.files}
        return named | {name: date for outcome in outcomes for name, date in outcome.read}


def markdown(recording: Recording) -> str:
    return _render("session.md.j2", recording)


def page(recording: Recording) -> str:
    return _render("session.html.j2", recording)


def as_prose(text: str) -> str:
    """Text that Markdown shows as it is, and that brings in no tag, link or picture."""
    return re.sub(r"([\\`<\[]|^#)", r"\\\1", harmless(text), flags=re.MULTILINE).replace("\\<", "&lt;")


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def environment(*folders: Path) -> "Environment":
    """For templates here, or in `folders`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    made = Environment(
        loader=FileSystemLoader([*folders, Path(__file__).parent]),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters |= {"prose": as_prose, "fenced": _fenced, "one_line": one_line, "counted": counted}
    made.filters |= {"markdown": markup.markdown, "highlighted": markup.highlighted, "shown_rows": shown_rows}
    made.filters |= {"dollars": dollars, "moment": moment}
    made.globals |= {"figures": figures, "headline": headline, "explanation": explanation}
    return made


def moment(time: float | str) -> str:
    """From seconds since the epoch, or from ISO form."""
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time)
    except (ValueError, OverflowError, OSError):
        return ""
    return f"{moment.day} {moment:%B %Y, %H:%M}"


def _render(name: str, recording: Recording) -> str:
    return harmless(environment().get_template(name).render(id=recording.id, sections=list(sections_of(recording))))


def sections_of(recording: Recording, wanted: slice = slice(None)) -> Iterator[TurnSection]:
    by_turn: list[list[ev.Event]] = [[]]
    for event in recording.events:
        if isinstance(event, ev.TurnStarted):
            by_turn.append([])
        by_turn[-1].append(event)
    for turn, events in list(zip(recording.state.turns, by_turn[1:], strict=True))[wanted]:
        result = result_of(turn, recording.id, recording.folder / "files")
        usage: dict[str, ev.Usage] = defaultdict(ev.Usage)
        for event in map(ev.innermost, events):
            if isinstance(event, ev.ModelCalled):
                usage[event.role] += event.usage
        drawn = figures.graph(result.plan), figures.timeline(turn, events)
        files = _files(turn, recording.folder)
        yield TurnSection(turn, result, *drawn, usage, files, dict(_pictures(files)))


def _files(turn: Turn, session: Path) -> dict[str, Path]:
    """In the store if they are there, because a later turn may have overwritten the file."""
    store, digests = CheckpointStore(session), dict[str, Any]()
    for action in turn.actions:
        if action.outcome and action.outcome.checkpoint:
            digests = store.get(action.outcome.checkpoint.files) or {}
    files = {}
    for name in turn.artifacts:
        if DIGEST.fullmatch(str(digests.get(name))):
            files[name] = store.path(digests[name])
        elif (session / "files" / name).resolve().is_relative_to(session / "files"):
            files[name] = session / "files" / name
    return files


def _pictures(files: dict[str, Path]) -> Iterator[tuple[str, str]]:
    for name, path in files.items():
        if kind := _PICTURES.get(Path(name).suffix.lower()):
            try:
                with open_regular(path) as file:
                    data = file.read(LARGEST_PICTURE + 1)
            except OSError:
                continue
            if len(data) <= LARGEST_PICTURE:
                yield name, f"data:{kind};base64,{base64.b64encode(data).decode()}"

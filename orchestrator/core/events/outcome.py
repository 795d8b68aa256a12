"""How a job or an action went. `Outcome` joins four parts, and is stored as one flat object."""

import posixpath
from dataclasses import dataclass, field
from typing import Any, Literal

from orchestrator.core.events.calls import Message
from orchestrator.core.events.fetches import ServerPlan
from orchestrator.core.headings import as_words, names_a_code
from orchestrator.core.plan import Step

# Failures that another attempt at the same step must not follow: it may have been done, or is sure to fail again.
Failure = Literal["timeout", "uncertain", "read_only", "missing_file", "cost", "too_large", "refused"]
Check = Literal["confirmed", "disputed", "unchecked"]
# What a column's numbers are: years or keys, values as stored or rounded, or worked out. Empty if unknown.
Form = Literal["", "code", "exact", "amount"]
MOST_PASSED_ON = 1_000_000  # rows of a result that code is given. A larger one can still be read and saved.


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Digests of two manifests in the session's store: of its files, and of a worker's variables."""

    files: str
    variables: str = ""


@dataclass(frozen=True, slots=True)
class ResultTable:
    """A query's result. `rows` may be only the first of `total_rows`."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Any, ...], ...]
    total_rows: int
    stored: str = ""  # the digest of all the rows as Parquet, in the session's store
    server_query: str = ""  # the query in the dialect of the server that ran it
    labels: tuple[str, ...] = ()  # for each column, what its expression means; empty where its name says so
    forms: tuple[Form, ...] = ()  # for each column
    is_ordered: bool = True  # the order of its rows was asked for
    private: "Private | None" = field(default=None, repr=False)  # set if private columns were taken out of it
    is_joined: bool = False  # made of the typed results of a fork, and stored under a digest of `rows`

    @property
    def for_user(self) -> "ResultTable":
        """With its private columns, which no model or generated code may be given."""
        return self.private.table if self.private else self

    @property
    def private_columns(self) -> list[str]:
        """The names of those that were taken out."""
        return [name for name in self.for_user.columns if name not in self.columns]

    @property
    def headings(self) -> tuple[str, ...]:
        """The columns as a reader is shown them."""
        labels = self.labels or ("",) * len(self.columns)
        headings = [label or as_words(name) for label, name in zip(labels, self.columns, strict=True)]
        # Two columns that would read alike keep their own names.
        return tuple(
            heading if headings.count(heading) == 1 else name
            for heading, name in zip(headings, self.columns, strict=True)
        )

    @property
    def code_columns(self) -> set[int]:
        """Those whose numbers name things, and so are written as they are."""
        codes = set()
        for index, heading in enumerate(self.headings):
            form = self.form_of(index)
            if form == "code" or (not form and names_a_code(heading)):
                codes.add(index)
        return codes

    def form_of(self, index: int) -> Form:
        return self.forms[index] if self.forms else ""


@dataclass(frozen=True, slots=True)
class Private:
    """A query's result as only the user may see it."""

    stand_in: str  # the output that everybody else gets
    output: str
    table: ResultTable
    warnings: tuple[str, ...] = ()
    how: tuple[str, ...] = ()  # it counts rows, and may quote a value


@dataclass(frozen=True, slots=True)
class PrintedTable:
    """A table that a program printed as `text`. It is only for display: no later step is given it."""

    text: str
    table: ResultTable


@dataclass(frozen=True, slots=True)
class Source:
    """Where a table that a query names is to be found."""

    name: str
    path: str = ""
    part: str = ""  # its sheet or table in that file
    url_env: str = ""  # in place of a path, the variable that holds its server's URL
    places: tuple[tuple[str, str], ...] = ()  # of a combined table, whose `path` is a pattern: each file and sheet

    @property
    def files(self) -> list[str]:
        if self.places:
            return [file for file, _ in self.places]
        return [self.path] if self.path else []

    def for_reader(self, root: str = "") -> tuple[Any, ...]:
        """Its entry in `SOURCES` of the readers' `queries`."""
        parts = [(file, posixpath.join(root, file), sheet) for file, sheet in self.places]
        return (posixpath.join(root, self.path), self.part, *parts)


@dataclass(frozen=True, slots=True)
class FileReading:
    """One way to read a table whose file leaves something open."""

    path: str
    part: str  # its sheet or table in that file
    words: str  # a phrase that can follow "Read": "with the day first"
    options: dict[str, Any]  # those of `read_table` that give it
    table: str = ""  # its name in the catalogue

    def overrules(self, earlier: "FileReading") -> bool:
        is_same_table = (self.path, self.part) == (earlier.path, earlier.part)
        return is_same_table and earlier.options.keys() <= self.options.keys()


@dataclass(frozen=True, slots=True)
class Reading:
    """Another way to read a question or a file, with what it comes to. The user may pick it.

    A pick calls its worker's `redo(step, "sql", query)`.
    """

    query: str
    output: str
    table: ResultTable
    how: tuple[str, ...] = ()
    difference: str = ""  # one line, or nothing where no short one would be true
    warnings: tuple[str, ...] = ()  # what the checks hold against it
    file: FileReading | None = None  # if it is the file that is read otherwise, and not the question
    memory: tuple[Message, ...] = ()  # what its worker is to recall if it is picked


@dataclass(frozen=True, slots=True)
class Lesson:
    """Something that is to hold in the workspace from now on. It is saved only once the user has agreed to it."""

    kind: Literal["", "note", "column", "filter", "read"] = ""  # empty: it is yet to be made out of the user's words
    table: str = ""
    name: str = ""  # of the column, or of the option of `read_table`
    value: str = ""  # the note, the SQL, or the option's value
    description: str = ""  # of the column


@dataclass(frozen=True)
class _Product:
    """What the user and later steps get."""

    output: str = ""
    error: str | None = None
    items: tuple[str, ...] | None = None  # the result as a list, for `for_each`
    artifacts: tuple[str, ...] = ()  # relative to the session's files
    warnings: tuple[str, ...] = ()
    whole: str = field(default="", kw_only=True)  # all of the output, where `output` is shortened for display
    is_cut: bool = field(default=False, kw_only=True)  # part of the output is kept nowhere
    data: Any = field(default=None, kw_only=True)  # the typed result, as JSON values
    # The worker's own fields, such as its evidence. They join `data` once that has been held to the step's `output`.
    added_fields: dict[str, Any] = field(default_factory=dict, kw_only=True, hash=False)

    @property
    def value(self) -> str:
        """What later steps are given."""
        return self.whole or self.output

    @property
    def text(self) -> str:
        return "\n".join(part for part in (self.output, self.error) if part)


@dataclass(frozen=True, kw_only=True)
class _Course:
    """What it means for the rest of the turn."""

    steps: tuple[Step, ...] = ()  # fixed steps that take over from here
    show: tuple[int, ...] = ()  # the ids of those among them whose results stand for this step's
    params: dict[str, Any] = field(default_factory=dict, hash=False)  # of those steps
    question: bool = False  # the output asks the user something, and the task is not done
    lesson: Lesson | None = None  # the question is whether to save this
    missing: bool = False  # the output says what the data lacks, and the task is not done
    failure: Failure | None = None  # the kind of `error`, if it is one that must not be retried
    line: int | None = None  # where the program failed; the lines above it ran


@dataclass(frozen=True, kw_only=True)
class _Evidence:
    """What lets the user check the result."""

    table: ResultTable | None = None
    printed: tuple[PrintedTable, ...] = ()
    sources: tuple[Source, ...] = ()
    server_plans: tuple[ServerPlan, ...] = ()
    check: Check = "unchecked"
    how: tuple[str, ...] = ()  # what was computed from what, in plain words
    readings: tuple[Reading, ...] = ()  # likeliest first
    read: tuple[tuple[str, str], ...] = ()  # the workspace's files that it used, each with when it was last changed
    stamps: tuple[tuple[str, str], ...] = ()  # the files of its table, each with a text that any change to it alters
    digests: tuple[tuple[str, str], ...] = ()  # of the content of the files in `read`, except large ones


@dataclass(frozen=True, kw_only=True)
class _Kept:
    """What the worker carries on to its later steps."""

    memory: tuple[Message, ...] = ()
    checkpoint: Checkpoint | None = None


@dataclass(frozen=True)
class Outcome(_Kept, _Evidence, _Course, _Product):
    """How a job went. `error` is None if it succeeded.

    Its fields are described in the four classes above. It is frozen, so change one with `dataclasses.replace`.
    """

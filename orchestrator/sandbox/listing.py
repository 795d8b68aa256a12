"""Which of the user's files models and code may see."""

import fnmatch
import hashlib
import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.core.events import FileReading
from orchestrator.core.events.table_rule import TableRule

FOLDER_FILE = "ORCHESTRATOR.yaml"  # it binds models and their code, so they neither see nor change it
MOST_ENTRIES = 300_000  # folders beyond this many entries go unread, and so stay hidden

_PRIVATE = re.compile(r"\..*|.*\.(env|pem|p12|pfx)|id_(rsa|dsa|ecdsa|ed25519)|node_modules", re.IGNORECASE | re.DOTALL)


# From a file's full path and its name in the workspace to why it is a credential, if it is one.
WhyHidden = Callable[[str, str], str | None]


@dataclass(slots=True)
class Folder:
    """Names, sorted. `whole` says that nothing in it or below it is hidden."""

    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    whole: bool = True


@dataclass(slots=True)
class Listing:
    root: Path
    why_hidden: WhyHidden
    folders: dict[str, Folder] = field(default_factory=dict)  # by relative path with a closing slash, shallowest first
    hidden: list[str] = field(default_factory=list)
    unhide: tuple[str, ...] = ()  # the team's key
    read: tuple[FileReading, ...] = ()  # how the user has settled that files are read
    hide: tuple[str, ...] = ()  # the folder file's key
    tables: tuple[TableRule, ...] = ()  # what that file says of each table
    credentials: dict[str, str] = field(default_factory=dict)  # the files that are hidden as such, each with why
    # For generated code: the files that are listed but cannot be opened, each with the folder of its stand-in.
    sealed: Mapping[str, Path] | None = None

    def with_sealed(self, stand_ins: Mapping[str, Path], companions: Iterable[str]) -> "Listing":
        """`companions` hold parts of the sealed files, and have no stand-in."""
        folders = {path: replace(folder) for path, folder in self.folders.items()}
        listing = replace(self, folders=folders, hidden=list(self.hidden), sealed=stand_ins)
        for name in dict.fromkeys([*stand_ins, *companions]):
            if f"{name.rpartition('/')[0]}/".lstrip("/") in folders:  # or it is in a hidden folder already
                _hide(listing, name)
        return listing

    def hides(self, name: str) -> bool:
        return is_folder_file(name) or is_hidden_by(self.hide, name)

    def rules_mark(self, name: str) -> str:
        """Differs after any change to how ORCHESTRATOR.yaml has the file read. It is empty if that says nothing."""
        own = []
        for rule in self.tables:
            if rule.bears_on_reading and any(path == name for path, _ in rule.places):
                own.append(replace(rule, places=(), day=""))
        return hashlib.sha256(ascii(own).encode()).hexdigest()[:8] if own else ""

    def files(self) -> list[str]:
        return [
            path + name for path, folder in self.folders.items() if "__pycache__" not in path for name in folder.files
        ]

    def readable(self) -> list[Path]:
        """The fewest paths that cover all that is visible and nothing that is hidden."""
        if self.folders[""].whole:
            return [self.root]
        hidden = set(self.hidden)
        paths: list[Path] = []
        for path, folder in self.folders.items():
            if folder.whole:
                continue
            whole_folders = [name for name in folder.folders if self.folders[f"{path}{name}/"].whole]
            for name in [*folder.files, *whole_folders]:
                if path + name not in hidden:
                    paths.append(self.root / path / name)
        return paths


def is_private(path: str) -> bool:
    return any(_PRIVATE.fullmatch(part) for part in path.split("/"))


def is_folder_file(path: str) -> bool:
    """In any case, as some file systems know none."""
    return path.casefold() == FOLDER_FILE.casefold()


def is_hidden_by(patterns: Sequence[str], path: str) -> bool:
    """Whether a pattern names the path, its last part, or a folder above it. A folder's path ends in a slash."""
    if not patterns:
        return False
    parts = _folded(path).split("/")
    names = {"/".join(parts[:count]) for count in range(1, len(parts) + 1)} | set(filter(None, parts))
    for pattern in map(_folded, patterns):
        spellings = (pattern, pattern.replace("**/", ""))
        if any(spelling in names or fnmatch.filter(names, spelling) for spelling in spellings):
            return True
    return False


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def is_outside(name: str, root: Path) -> bool:
    """Whether it is the path of a file that exists, and lies outside `root`."""
    path = os.path.realpath(root / os.path.expanduser(name.replace("\0", "")))
    return os.path.isfile(path) and not Path(path).is_relative_to(root)


def walk(
    root: Path, sessions: Path, why_hidden: WhyHidden, unhide: Sequence[str] = (), hide: Sequence[str] = ()
) -> Listing:
    listing = Listing(root, why_hidden, unhide=tuple(unhide), hide=tuple(hide))
    queue, budget = deque([""]), MOST_ENTRIES
    while queue:
        path = queue.popleft()
        entries = _entries(root / path) if budget > 0 else None
        if path and (entries is None or root / path == sessions or _is_off_limits(entries)):
            _hide_folder(listing, path[:-1])
            continue
        folder = listing.folders[path] = Folder()
        for entry in entries or ():
            budget -= 1
            if listing.hides(path + entry.name + ("/" if entry.is_dir() else "")):
                _hide_named(listing, entry, path + entry.name)
            elif entry.is_symlink():
                # A link is only as readable as what it points to, so there is nothing to hide.
                if not _PRIVATE.fullmatch(entry.name) and _points_to_visible_file(Path(entry.path), listing, sessions):
                    folder.files.append(entry.name)
            elif _PRIVATE.fullmatch(entry.name) or not (entry.is_file() or entry.is_dir()):
                _hide(listing, path + entry.name)
            elif entry.is_file():
                why = why_hidden(entry.path, path + entry.name)
                if why:
                    listing.credentials[path + entry.name] = why
                    _hide(listing, path + entry.name)
                else:
                    folder.files.append(entry.name)
            else:
                folder.folders.append(entry.name)
                queue.append(f"{path}{entry.name}/")
    return listing


def _entries(folder: Path) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return None


def _is_off_limits(entries: list[os.DirEntry[str]]) -> bool:
    """A Python environment, or a session wherever it is kept."""
    for entry in entries:
        if entry.name == "pyvenv.cfg":
            return True
        if entry.name == "transcript.jsonl" and entry.is_file():
            try:
                with open(entry.path, "rb") as file:
                    start = file.read(200)
            except OSError:
                return True
            if not start or b'"SessionStarted"' in start:
                return True
    return False


def _points_to_visible_file(link: Path, listing: Listing, sessions: Path) -> bool:
    root, target = listing.root, Path(os.path.realpath(link))
    if not target.is_relative_to(root) or (sessions != root and target.is_relative_to(sessions)):
        return False
    name = target.relative_to(root).as_posix()
    if not target.is_file() or is_private(name) or listing.hides(name):
        return False
    return not listing.why_hidden(str(target), name)


def _hide_folder(listing: Listing, path: str) -> None:
    """Also its parent, if nothing else is in it: a folder of sessions should not show as an empty one."""
    parent_path, _, name = path.rpartition("/")
    parent = listing.folders[f"{parent_path}/" if parent_path else ""]
    parent.folders.remove(name)
    if parent_path and not parent.files and not parent.folders:
        del listing.folders[f"{parent_path}/"]
        listing.hidden = [hidden for hidden in listing.hidden if not hidden.startswith(f"{parent_path}/")]
        _hide_folder(listing, parent_path)
    else:
        _hide(listing, path)


def _hide_named(listing: Listing, entry: os.DirEntry[str], path: str) -> None:
    """A link is only left out of the list: what it points to is visible or hidden under its own name."""
    if not entry.is_symlink():
        _hide(listing, path)


def _hide(listing: Listing, path: str) -> None:
    listing.hidden.append(path)
    while path:
        path = path.rpartition("/")[0]
        listing.folders[f"{path}/" if path else ""].whole = False

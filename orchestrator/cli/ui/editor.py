"""The chat's input line, with history and completion."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.patch_stdout import patch_stdout

from orchestrator.transcript.privacy import CHATS, make_chats_folder


class Editor:
    def __init__(
        self,
        sessions: Path,
        words: Callable[[], Iterable[str]],
        workspace: Callable[[], Path],
        scrub: Callable[[str], str],
    ) -> None:
        """`words` gives the /commands and @names; `scrub` takes secrets out of what is kept."""
        keys = KeyBindings()
        keys.add("escape", "enter")(_new_line)
        self._session: PromptSession[str] = PromptSession(
            history=_History(_history_file(sessions), scrub),
            completer=_Completer(words, workspace),
            complete_while_typing=False,
            key_bindings=keys,
            prompt_continuation="  ",
            reserve_space_for_menu=4,
            output=create_output(always_prefer_tty=True),
        )

    def read(self, draft: str, status: Callable[[], str]) -> str:
        """Raises EOFError for Ctrl-D, and KeyboardInterrupt for Ctrl-C."""
        with patch_stdout(raw=True):
            return self._session.prompt([("bold", "> ")], default=draft, rprompt=status, refresh_interval=0.5)


def _new_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


def _history_file(sessions: Path) -> Path:
    """It lies in a folder of ours, which can be closed to git and to other users. It was once beside the sessions."""
    path = sessions / CHATS / "history"
    earlier = sessions / ".history"
    with contextlib.suppress(OSError):
        make_chats_folder(sessions)
        if not path.exists() and earlier.is_file() and earlier.read_bytes().startswith(b"\n# "):
            earlier.rename(path)
        path.touch()
        path.chmod(0o600)
    return path


class _History(FileHistory):
    def __init__(self, path: Path, scrub: Callable[[str], str]) -> None:
        super().__init__(path)
        self._scrub = scrub

    def store_string(self, string: str) -> None:
        with contextlib.suppress(OSError):
            super().store_string(self._scrub(string))


class _Completer(Completer):
    def __init__(self, words: Callable[[], Iterable[str]], workspace: Callable[[], Path]) -> None:
        self._words = words
        self._paths = PathCompleter(
            get_paths=lambda: [str(workspace())], file_filter=lambda path: Path(path).name[0] != "."
        )

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word == document.text_before_cursor.lstrip() and word.startswith(("/", "@")):
            matches = (known for known in self._words() if known.casefold().startswith(word.casefold()))
            yield from (Completion(known, -len(word)) for known in matches)
        else:
            yield from self._paths.get_completions(Document(word), complete_event)

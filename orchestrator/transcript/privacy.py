"""Keep what a session stores from other users of the machine and from git, and typed credentials out of it."""

import os
import re
from pathlib import Path

MASK = "[secret]"
CHATS = ".chats"  # beside the sessions: what the terminal and the server remember of chats

_URL = re.compile(r"://[^\s\"<>]{1,8000}")
# In `host:8080/a@b` the colon begins a port. A password may itself hold @, / or #.
_PASSWORD = re.compile(r"^(://[^:/?#\[]*:)(?!\d+[/?#,])[^@]+(?:@[^/?@]*)*(?=@)")
_TOKEN_AS_USER = re.compile(r"^(://)[\w-]{20,}(?=@)")
_SECRET_NAME = r"[\w.-]*(?:token|secret|password|passwd|pwd|signature|credentials?|api[_-]?key)|pass|sig|auth|jwt"
# A value in braces is a plan's placeholder. A short `key` is more often a sort key than a credential.
_PARAMETER = re.compile(
    rf"([?&;#](?:(?:{_SECRET_NAME})=|[\w.-]*key=(?=[^&;#]{{12}})))(?!\{{|\[secret\])[^&;#]*[^&;#.,)'`]", re.IGNORECASE
)


def mask_urls(text: str) -> str:
    """With the password of each URL masked, and any token in its query."""
    return _URL.sub(_masked, text)


def _masked(found: re.Match[str]) -> str:
    url = found[0]
    for pattern in (_PASSWORD, _TOKEN_AS_USER, _PARAMETER):
        url = pattern.sub(rf"\1{MASK}", url)
    return url


def make_private_folder(folder: Path) -> None:
    """A folder that exists is left as it is, and so are the parents: they may be the user's own."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        return
    _ignore(folder)


def make_chats_folder(sessions: Path) -> None:
    """It is always ours, so one that an earlier release left open is closed."""
    folder = sessions / CHATS
    make_private_folder(folder)
    if not (folder / ".gitignore").exists():
        folder.chmod(0o700)
        _ignore(folder)


def _ignore(folder: Path) -> None:
    (folder / ".gitignore").write_text("*\n")


def owner_only(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)

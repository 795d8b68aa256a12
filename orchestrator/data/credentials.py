"""Know a credential file by its name, or by how it begins."""

import functools
import os
import re

from orchestrator.core.identity import identity_of
from orchestrator.data.readers.secret_names import PASSWORD, folded, words_of

START = 4096  # bytes that are looked at

_BY_NAME = "its name is that of a credential file"
_KEY_STORES = re.compile(
    r".*\.(ppk|jks|keystore|keytab|kdbx?|1pux|1pif|psafe3|p8|pk8|ovpn|tfstate|tfvars|htpasswd|keychain(-db)?)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)([-_.].*)?|kubeconfig(\..*)?|htpasswd|_netrc|pgpass\.conf|key[34]\.db"
    r"|(client_secrets?_|service[-_]?account).*\.json|logins\.json|login data|token\.pickle"
    r"|(bitwarden|lastpass|1password|keepass(xc)?|dashlane|nordpass)[-_ ]?export.*",
    re.DOTALL,
)
_SETTINGS = ("json", "yaml", "yml", "toml", "ini", "cfg", "conf", "properties", "xml")
_LISTS = ("", "txt", "text", "csv", "tsv", "xlsx", "xls", "ods", "docx", "odt", "rtf", "md", "zip", "key", *_SETTINGS)
# What may follow the word that says what a file holds.
_AFTERWORD = re.compile(r"\d+|copy|backup|bak|old|new|export|exported|list|final|prod|production|dev|staging|local|v")
_HOLDS_SECRETS = re.compile(
    f".*(?:(?:{PASSWORD})(?:s|en|er)?|passworter|passwoerter|kennworter|senhas|zugangsdaten|credentials|credenciales"
    "|(?:access|api|secret|private)keys?|(?:access|api|auth|refresh|bot)tokens?|clientsecrets?"
    "|(?:recovery|backup)codes)|creds|rootkey|(?:my|app|github|gitlab|slack|oauth)?(?:secrets?|tokens?)"
)
_KEY_OWNERS = re.compile(r"server|client|private|tls|ssl|ca|root|master|host|localhost|signing|jwt|api|ssh")

_PRIVATE_KEY = re.compile(
    rb"BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-{4,5}(?:\s|\\[rn])+(?:[\w+/=-]{16}|[\w-]+: )"
    rb"|\A\s*-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY|\APuTTY-User-Key-File-|AGE-SECRET-KEY-1[A-Z0-9]{20}"
    rb"|\A\x30(?:\x82..|\x81.|.)\x02\x01[\x00\x01](?:\x30.\x06|\x02\x82|\x02\x81|\x04[\x20\x30\x42])",  # DER
    re.DOTALL,
)
_CLOUD_KEY = re.compile(rb"(?im)^\s*aws_secret_access_key\s*=\s*[\w/+]{16}|\A[^\n]*access key id,\"?secret access key")
_VAULT = re.compile(rb'\A\s*\{\s*"encrypted":\s*(?:true|false),\s*"(?:folders|items|passwordProtected)"')
# The headings by which each program's export is known. Its notes may hold secrets too, so all of it is hidden.
_EXPORTS = (
    {"login_uri", "login_username", "login_password"},  # Bitwarden
    {"url", "username", "password", "httprealm"},  # Firefox
    {"url", "username", "password", "extra", "grouping"},  # LastPass
    {"title", "url", "username", "password"},  # Safari, 1Password and KeePassXC
    {"name", "url", "username", "password"},  # Chrome and Edge
    {"account", "login name", "password", "web site"},  # KeePass
)


def why_credential(path: str) -> str | None:
    """A clause, or None if the file is an ordinary one."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return _why(path, identity_of(status))


def _has_credential_name(name: str) -> bool:
    if _KEY_STORES.fullmatch(name.lower()):
        return True
    name = re.sub(r"(\.(bak|old|orig|gz)|~)$", "", name, flags=re.IGNORECASE)
    stem, suffix = os.path.splitext(name)
    suffix = suffix[1:].lower()
    if suffix not in _LISTS:
        return False
    words = words_of(stem)
    while words and _AFTERWORD.fullmatch(words[-1]):
        words.pop()
    if not words:
        return False
    if suffix in _SETTINGS and words[-1] in ("secret", "secrets", "token", "creds"):
        return True
    if suffix == "md" and len(words) > 1:  # a page such as reset-your-password.md
        return False
    return bool(_HOLDS_SECRETS.fullmatch("".join(words))) and (len(words) < 3 or words[-1] != "password")


@functools.lru_cache(maxsize=300_000)
def _why(path: str, version: tuple[int, ...]) -> str | None:
    """`version` makes a file that has changed be looked at again."""
    name = os.path.basename(path)
    if _has_credential_name(name):
        return _BY_NAME
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.read(START)
    except OSError:
        return None
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", errors="replace").encode()
    if _is_private_key(start) or (name.lower().endswith(".key") and _is_bare_key(name, start)):
        return "it holds a private key"
    lowered = start.lower()
    if b"secret" in lowered and _CLOUD_KEY.search(start):
        return "it holds a cloud service's access key"
    if _VAULT.match(start) or (b"password" in lowered and _is_export(start)):
        return "it is a password manager's or a browser's export"
    return None


def _is_private_key(start: bytes) -> bool:
    if b"PRIVATE KEY" in start or b"SECRET-KEY" in start:
        return bool(_PRIVATE_KEY.search(start))
    return bool(_PRIVATE_KEY.match(start))


def _is_bare_key(name: str, start: bytes) -> bool:
    """Keynote's files and answer keys have this ending too."""
    if start.startswith(b"PK"):
        return False
    is_blob = re.fullmatch(rb"[\w+/=-]{16,}\s*", start)
    return bool(is_blob) or any(_KEY_OWNERS.fullmatch(word) for word in words_of(name))


def _is_export(start: bytes) -> bool:
    header = folded(start.partition(b"\n")[0].decode(errors="replace"))
    headings = {cell.strip('\ufeff" \r') for cell in re.split("[,;\t]", header)}
    return "id" not in headings and any(known <= headings for known in _EXPORTS)

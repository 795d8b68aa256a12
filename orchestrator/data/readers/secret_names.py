"""Which headings and keys name a secret. The host uses this too, so it imports nothing heavy."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

LONGEST_HEADING = 5  # words; a longer one is a sentence, such as a survey's question
SAMPLED_LINES = 60


def folded(text: str) -> str:
    """In lower case, and without accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()


PASSWORD = folded(
    "password|passwd|passphrase|passcode|passwort|kennwort|motdepasse|motsdepasse|contraseña|contrasenya|wachtwoord"
    "|palavrapasse|lösenord|passord|adgangskode|salasana|jelszó|пароль|пароли|密码|密碼|パスワード|비밀번호"
    "|katasandi|matkhau|κωδικόςπρόσβασης|סיסמה|كلمةالمرور"
)
# These are parts of other words too, so they count only as whole ones.
_PASSWORD_WORDS = frozenset(folded("pwd pw pswd passw senha hasło haslo heslo şifre parola mdp").split())
_KEY = re.compile(
    "(?:(?:api|access|secret|private|priv|auth|signing|encryption|master|license|licence|account|consumer|ssh)key"
    "|(?:api|access|auth|refresh|bearer|session|reset|oauth|id|security|secret|bot|csrf|remember|verification)token"
    "|(?:client|api|app|consumer|shared|totp|otp|webhook)secret|(?:pw|pwd|pass)hash|connectionstring"
    "|(?:recovery|backup)codes?|(?:seed|recovery)phrase|securityanswer|secretanswer"
    "|apischl(?:u|ue)ssel|cle(?:d?api|secrete|privee)|(?:clave|chave)(?:de|da)?(?:api|secreta|privada|acceso|acesso)"
    "|jetondacces|tokende(?:acceso|acesso)|zugangstoken|zugriffstoken|密钥)s?$"
)
_SECRET_WORDS = frozenset({"secret", "secrets", "secreto", "segredo", "geheimnis", "cvv", "cvc", "jwt"})
# They say in what form a secret is kept.
_FORMS = re.compile(r"hash|hashed|digest|encrypted|enc|plain|plaintext|text|value|old|new|md|sha|hex|base|\d+")
# They make a column a fact about a secret.
_ABOUT = re.compile(
    r"at|on|date|time|timestamp|days|age|changed?|changes|updated|modified|created|set|resets?|expir\w+|expired?"
    r"|length|len|count|attempts|failures|policy|strength|score|required|enabled|protected|status|type|id|manager"
    r"|geandert|geaendert|datum|ablauf|fecha|cambio|data|modifie|issues?|tickets?|requests?|algorithm"
)
_QUESTIONS = frozenset({"has", "is", "needs", "must", "requires", "uses", "forgot", "num", "n", "no"})

_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}|\S{24,}")
_ISSUED = re.compile(r"(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|AIza|eyJ)[\w.-]{8,}|-----BEGIN.*")
# Names that are as often innocent, with what their values look like when they are not.
_BY_VALUE = {
    "token": _RANDOM,
    "tokens": _ISSUED,
    "pass": re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{6,}|\S{12,}"),
    "credential": _RANDOM,
    "credentials": _RANDOM,
    "hash": _RANDOM,
    "salt": _RANDOM,
    "key": _ISSUED,
    "clave": re.compile(r"(?=.*\d)(?=.*[a-z])\S{8,}"),
    "authorization": re.compile(r"(?:Bearer|Basic) \S{8,}"),
}
_STEMS = re.compile(
    "|".join([PASSWORD, *_PASSWORD_WORDS, *_SECRET_WORDS, *_BY_VALUE])
    + "|connection|recovery|backup|phrase|answer|schl|cle.{0,3}(?:api|priv)|chave|jeton"
    + "|密钥|sandi|khau|προσβασησ|المرور"
)
_JSON_PAIR = re.compile(r"""["']([^"'\n]{1,60})["']\s*:\s*["']?([^"',}\n]*)""")
_SEPARATORS = (",", ";", "\t", r"\|", " {2,}")
# Two lines with bars or tabs, or three with what prose has too: commas, semicolons and wide spaces.
_TABLE_IN_PROSE = re.compile(
    r"(?:^(?=.*[|\t]).+$\n?){2,}|(?:^(?=.*[,;]\S).+$\n?){3,}|(?:^(?=.*\S {2,}\S).+$\n?){3,}", re.MULTILINE
)


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"\d+|[^\W\d_]+", folded(spaced))


def is_secret(name: str, values: Iterable[object] = ()) -> bool:
    """`values` are some of the column's, and settle a name such as `token`."""
    verdict = _verdict(name)
    if isinstance(verdict, bool):
        return verdict
    return any(isinstance(value, str) and verdict.fullmatch(value.strip()) for value in values)


def is_innocent(name: str) -> bool:
    """Whatever its values are."""
    return _verdict(name) is False


def may_name_secret(text: str) -> bool:
    """A quick test, which errs only towards yes."""
    return bool(_STEMS.search(folded(text)))


def secret_keys(text: str) -> list[str]:
    """Those of JSON, which need not be valid."""
    pairs = _JSON_PAIR.findall(text)
    return list(dict.fromkeys(key for key, value in pairs if is_secret(key, [value])))


def secret_headings(text: str, *, may_be_prose: bool) -> list[str]:
    """Those of a table in `text`, found without parsing it, so that a damaged one is known too."""
    if re.match(r'\ufeff?\s*(\[\s*)?\{\s*"', text):
        return secret_keys(text)
    found = _in_table(text, may_be_prose)
    if may_be_prose:
        for block in _TABLE_IN_PROSE.findall(text):
            if may_name_secret(block):
                found += _in_table(block, may_be_prose)
    return list(dict.fromkeys(found))


def _in_table(text: str, may_be_prose: bool) -> list[str]:
    lines = [line for line in text.splitlines() if line.strip()][:SAMPLED_LINES]
    found: list[str] = []
    for separator in _SEPARATORS:
        rows = [_cells(line, separator) for line in lines]
        for start in _header_places(rows):
            if may_be_prose and not _is_tabular(rows[start:]):
                continue
            for place, name in enumerate(rows[start]):
                values = [row[place] for row in rows[start + 1 :] if place < len(row)]
                if is_secret(name, values) and not re.search("[,;\t|]", name):  # or this is not the separator
                    found.append(name)
    return found


@functools.lru_cache(maxsize=10_000)
def _verdict(name: str) -> bool | re.Pattern[str]:
    words = words_of(re.sub(r"\(.*\)$", "", name) or name)
    if not words or len(words) > LONGEST_HEADING or words[0] in _QUESTIONS:
        return False
    if words[0] in ("hash", "hashed") and len(words) == 1:
        return _BY_VALUE["hash"]
    while len(words) > 1 and _FORMS.fullmatch(words[-1]):
        words.pop()
    joined = "".join(words)
    if _KEY.search(joined) or words[-1] in _SECRET_WORDS:
        return True
    if re.search(f"(?:{PASSWORD})(?!less)", joined) or _PASSWORD_WORDS.intersection(words):
        ends_in_password = re.search(f"(?:{PASSWORD})$", joined) or words[-1] in _PASSWORD_WORDS
        is_about = any(_ABOUT.fullmatch(word) for word in words)
        return bool(ends_in_password or not is_about)
    if len(words) == 1 or words[-1] in ("token", "key", "pass", "credentials"):
        return _BY_VALUE.get(words[-1], False)
    return False


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip(" \"'\ufeff") for cell in re.split(separator, line.strip())]


def _header_places(rows: list[list[str]]) -> list[int]:
    """The first row of several cells, and the first of the usual width, which differ where there is a title."""
    widths = [len(row) if sum(map(bool, row)) > 1 else 0 for row in rows]
    counts = Counter(width for width in widths if width)
    if not counts:
        return []
    first, usual = next(iter(counts)), counts.most_common(1)[0][0]
    return sorted({widths.index(first), widths.index(usual)})


def _is_tabular(rows: list[list[str]]) -> bool:
    header = rows[0]
    if len(rows) < 2 or any(len(cell.split()) > 3 or re.search(r"[=(){}]|[.!?:]$", cell) for cell in header):
        return False
    return sum(len(row) == len(header) for row in rows) >= 0.6 * len(rows) and any(len(row) > 1 for row in rows[1:])

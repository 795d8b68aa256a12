"""Which files are hidden as credentials, and which headings name a secret. Every secret here is made up."""

import pytest

from orchestrator.data.readers.secret_names import is_secret, secret_headings
from orchestrator.data.workspace import scan

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nbWFkZSB1cCBmb3IgYSB0ZXN0\n-----END OPENSSH PRIVATE KEY-----\n"
HIDDEN = {
    **dict.fromkeys(["Chrome Passwords.csv", "admin_accessKeys.csv", "passwords.txt", "Passwörter (1).xlsx"], "x"),
    **dict.fromkeys(["server.key", "id_rsa_work", "putty.ppk", "credentials.json", "secrets.yaml", "token.json"], "x"),
    **dict.fromkeys(["vault.kdbx", "client_secret_12.json", "api-keys.txt", "secrets.prod.toml", "tokens.csv"], "x"),
    "holiday.jpg": KEY,
    "project-4f2a.json": '{"private_key": "' + KEY.replace("\n", "\\n") + '"}',
    "export.csv": "name,url,username,password,note\nbank,https://bank.example,ann,made-up,\n",
    "ann.csv": "\ufeffAccess key ID,Secret access key\nmade,up\n",
    "profile": "[default]\naws_secret_access_key = madeUpMadeUpMadeUp123\n",
}
VISIBLE = {
    **dict.fromkeys(["password_policy.md", "tokenizer.json", "secretary.csv", "keys_to_success.txt"], "x"),
    **dict.fromkeys(["id_rsa.pub", "secrets.py", "trade_secrets.txt", "token_usage.csv", "keys.csv"], "x"),
    "keynote.key": "PK\x03\x04",
    "answers.key": "1 a\n2 c\n",
    "howto.md": "A key starts with `-----BEGIN PRIVATE KEY-----`, and must be kept safe.",
    "users.csv": "id,username,password\n1,ann,made-up\n",
}


def test_credential_files_are_hidden_and_their_neighbours_are_not(tmp_path):
    for name, text in (HIDDEN | VISIBLE).items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.txt").symlink_to("holiday.jpg")
    listing = scan(tmp_path, tmp_path / "sessions")
    assert set(listing.files()) == set(VISIBLE) and set(listing.credentials) == set(HIDDEN)
    assert "tokens.csv" in scan(tmp_path, tmp_path / "sessions", ["tokens.csv"]).files()


def test_a_file_that_becomes_a_key_is_hidden_from_then_on(tmp_path):
    (tmp_path / "notes").write_text("nothing yet")
    assert scan(tmp_path, tmp_path / "sessions").files() == ["notes"]
    (tmp_path / "notes").write_text(KEY)
    assert scan(tmp_path, tmp_path / "sessions").files() == []


@pytest.mark.parametrize(
    "name",
    [
        "password",
        "Password (old)",
        "user_pwd",
        "passwordHash",
        "hashed_password",
        "API Key",
        "apiKey",
        "client_secret",
        "secret",
        "accessToken",
        "password_reset_token",
        "Passwort",
        "Mot de passe",
        "contraseña",
        "Senha",
        "Hasło",
        "Пароль",
        "密码",
        "auth.password",
        "PASSWD",
        "token",
        "hash",
        "stripe_secret_key",
        "github_token",
        "pw_hash",
        "reset_password",
    ],
)
def test_secret_headings(name):
    assert is_secret(name, ["q8Zr41xkT0pw"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "q8Zr41xkT0pw") for name in ("key", "order_key", "commit_hash", "secretary", "passport", "bypass")),
        *((name, "2026-01-01") for name in ("password_changed_at", "token_expires", "api_key_id", "passwordLength")),
        *((name, "512") for name in ("tokens", "input_tokens", "token", "has_password", "password_resets")),
        ("pass", "fail"),
        ("token", "the"),
        ("secret_santa", "Ann"),
        ("How often do you change your password?", "Never"),
    ],
)
def test_ordinary_headings(name, value):
    assert not is_secret(name, [value])


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Accounts\n\nuser   password\nann    made-up\nbob    made-up\n", ["password"]),
        ("Reset your password, then log in.\nThanks, Bob\n", []),
        ("id,topic\n1,Password\n2,Printer\n", []),
        ("id;topic;hours\n1;Lost password;3,5\n2;Printer;1,5\n3;Screen;2,5\n", []),
        ('{"db": {"password": "made-up"', ["password"]),
    ],
)
def test_headings_are_found_without_a_parser(text, found):
    assert secret_headings(text, may_be_prose=True) == found

"""A table of secrets inside a document, and the side ways by which any might get out. Every secret here is made up."""

import asyncio
import json

import docx

from orchestrator import Transcript
from orchestrator.session.batch.cluster import files_to_ship
from support.model_server import python, sql

SECRET = "v7Kd20mqRz5x"
PROSE = "".join(f"Step {number} is to greet the new colleague.\n\n" for number in range(70))
USERS = f"name,password,age\nann,{SECRET},30\nbob,{SECRET}2,12\n"
FILES = {
    "users.csv": USERS,
    "staff.txt": USERS.replace(",", "\t"),
    "handover.txt": f"{PROSE}user    password\nann     {SECRET}\nbob     {SECRET}2\n\nThat is all.\n",
    "wiki.md": f"# Logins\n\n{PROSE}| User | Password |\n|---|---|\n| ann | {SECRET} |\n\nAsk Bob.\n",
    "ragged.csv": f"name,password\nann,{SECRET}\nbob,{SECRET},x,y\n",
    "passwords.txt": f"ann: {SECRET}\n",
    "policy.md": "Ann must change her password, and her badge, every 90 days.\n",
}
READ_ALL = f"""
for name in {[*FILES, "access.docx"]}:
    for read in (read_text, read_table, lambda name: open(name, errors='replace').read()):
        try:
            print(read(name))
        except Exception as error:
            print(repr(error))
"""


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text)


def test_none_gets_out_through_the_reader_an_error_or_a_rerun(home, server):
    write_files(home.workspace)
    document = docx.Document()
    document.add_paragraph("These are the logins of the shop.")
    for row, texts in zip(document.add_table(2, 2).rows, [("User", "Password"), ("ann", SECRET)], strict=True):
        row.cells[0].text, row.cells[1].text = texts
    document.save(home.workspace / "access.docx")

    with home.session("Reader", "Analyst", "Coder") as session:
        server.default = "NOT FOUND"
        asked = session.ask("@Reader what is Ann's password?")
        assert "every 90 days" in server.last and "wiki.md" in str(asked.warnings)
        session.ask("@Reader what do staff.txt, handover.txt, wiki.md, access.docx and passwords.txt say of Ann?")
        server.default = sql("SELECT sum(age) FROM users")
        server.say(sql("SELECT password::INT FROM users"), sql("SELECT users::TEXT::INT FROM users"))
        assert "42" in session.ask("@Analyst add up the ages").message
        server.say(python("int(open('wiki.md').read()[-60:])"), python(READ_ALL))
        assert "withheld as secret" in session.ask("@Coder print every file").message

    (home.workspace / "policy.md").write_text(FILES["wiki.md"])  # it was harmless when the code was written
    rerun = Transcript(session.id).rerun()
    assert "policy.md cannot be opened" in rerun[-1].message
    stored = [path for path in home.sessions.rglob("*") if path.is_file() and not path.is_symlink()]
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []
    assert SECRET not in json.dumps(server.requests, default=str) + str(rerun)


def test_a_cluster_is_sent_none(home):
    write_files(home.workspace)
    (home.workspace / "link.csv").symlink_to("users.csv")
    sent, kept_back = asyncio.run(files_to_ship(home.workspace, home.sessions, ["staff.txt"]))
    assert {"policy.md", "staff.txt"} <= set(sent) and "passwords.txt" not in sent
    assert sorted(kept_back) == ["handover.txt", "link.csv", "ragged.csv", "users.csv", "wiki.md"]

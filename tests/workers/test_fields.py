"""The same fields from many documents, as one table."""

import datetime
import json
import re
from pathlib import Path

import openpyxl

from orchestrator import Transcript
from support.contracts import pdf_of, terms, write_contract
from support.gbnf import accepts
from support.model_server import plan, scored, sql, step, text_of, word

TYPES = {"supplier": "string", "start": "date", "fee": "number", "notice": "number", "law": "string"}


def records(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def read_contract(request):
    """As a capable model would, but for a fee that it makes up in contract 7."""
    number = int(re.findall(r"Text of contracts/(\d+)", text_of(request))[0])
    reply = {}
    for name, (value, quote) in terms(number).items():
        reply |= {f"{name}_quote": quote, name: value}
    if number == 7:
        reply["fee"] = 99_000
    return json.dumps(reply)


def test_thirty_contracts_take_a_call_each_and_give_a_table_for_later_queries(home, server):
    for number in range(30):
        write_contract(f"contracts/{number:02}.pdf", number)
    Path("contracts/scan.pdf").write_bytes(pdf_of(""))
    output = [{"name": name, "type": kind} for name, kind in TYPES.items()]
    reading = step(1, "Read the terms of {item}", "Reader", for_each="contracts/*.pdf", output=output)
    server.say(plan(reading), *[read_contract] * 30, word("Here is the table. One fee is missing, and one is a scan."))
    session = home.session("Analyst", "Reader")
    result = session.ask("Put the supplier, start, fee, notice and law of these 30 contracts in a table")

    assert (result.stop, result.usage.calls) == ("Completed", 32), result.message
    [table] = result.tables
    rows = records(table)
    assert table["columns"][:6] == ["item", *TYPES] and len(rows) == 31
    for number, row in enumerate(rows[:30]):
        for name, (value, quote) in terms(number).items():
            expected = (value, quote, 1 if name in ("supplier", "start") else 2)
            if (number, name) == (7, "fee"):
                expected = (None, None, None)
            assert (row[name], row[f"{name}_quote"], row[f"{name}_page"]) == expected
    assert set(rows[30].values()) == {"contracts/scan.pdf", None}
    made_up, scan = sorted(result.warnings, key=lambda warning: "scan" in warning)
    assert "contracts/07.pdf: fee is empty" in made_up and "OCR" in scan
    assert "contracts/07.pdf: fee is empty" in server.last and "OCR" in server.last

    query = sql("SELECT SUM(fee), MAX(start) - MIN(start) FROM turn1_result1 WHERE year(start) = 2025 AND notice = 60")
    server.say(
        plan(step(2, "Add up the fees in turn1_result1 with 60 days of notice", "Analyst")), query, query, word("So.")
    )
    later = session.ask("What do those with 60 days of notice cost us?")
    fees = sum(terms(number)["fee"][0] for number in range(1, 30, 3) if number != 7)
    assert (later.tables[-1]["rows"], later.usage.calls, later.check) == ([[fees, 11 * 27]], 4, "unchecked")

    transcript = Transcript(session.id)
    assert transcript.replay().matches
    transcript.save("terms.xlsx")
    first = [cell.value for cell in openpyxl.load_workbook("terms.xlsx").worksheets[1][2]]
    assert first[:4] == ["contracts/00.pdf", "Acme Ltd", datetime.datetime(2025, 1, 6), 1200]


def test_a_long_document_is_cut_to_what_bears_on_the_fields_and_a_required_one_may_be_empty(home, server):
    filler = [f"Crate {number % 7} of the garden stock is stacked in the north shed." for number in range(600)]
    fee = "The customer pays a fee of $4,000."
    Path("long.txt").write_text("\n".join([*filler[:400], fee, *filler[400:]]))
    fields = {"fee": {"type": "number"}, "law": {"type": "string"}}
    output = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    server.say(json.dumps({"fee": [4000]}), json.dumps({"fee": 4000, "fee_quote": fee, "law": None}))
    steps = [{"id": 1, "send_to": "Reader", "task": "Read long.txt", "output": output}]
    result = home.session("Reader").ask("go", plan={"steps": steps, "show": [1]})
    assert result.data == {"fee": 4000, "fee_quote": fee, "law": None} | dict.fromkeys(
        ("fee_page", "law_quote", "law_page")
    )
    prompt = text_of(server.requests[0])
    assert fee in prompt and "[...]" in prompt and len(prompt) < 20_000 and "`fee` must be" in server.last
    assert result.warnings == ("long.txt: nothing was found in the passages that were read for law.",)


def test_a_small_model_asks_for_fields_only_where_there_are_many_documents(home, server, local):
    request = "Put the fee and notice of the leases in a table"
    planned = "Fields: fee (number), notice period (number) | lease*.{md,txt}"
    Path("readme.txt").write_text("Our leases.")
    for number in range(5):
        if number == 3:
            server.say("Chat: Hello.")
            local("Analyst", "Reader").ask("hello")
        notice = "3 months" if number else "30 days"
        text = f"The fee is £1,{number}00. Notice is {notice}."
        Path(f"lease_{number}.{'txt' if number else 'md'}").write_text(text)
    [without] = server.requests
    assert "Fields" not in text_of(without) and not accepts(without["grammar"], planned)

    def read_lease(request):
        fee, notice = re.findall(r" is (.+)\.", request["messages"][-1]["content"])
        reply = f"fee: [1] {fee}\nnotice_period: [2] {notice}"
        assert accepts(request["grammar"], reply) and not accepts(request["grammar"], reply.replace("[2]", "[3]"))
        return reply

    server.say(planned, *[read_lease] * 5)
    session = local("Analyst", "Reader")
    result = session.ask(request)
    assert (result.stop, result.usage.calls) == ("Completed", 6), result.message
    assert accepts(server.requests[1]["grammar"], planned)
    assert server.requests[1]["messages"][:20] == without["messages"][:20]
    assert [row[:5] for row in result.tables[0]["rows"][:2]] == [
        ["lease_0.md", 1000, "GBP", 30, "days"],
        ["lease_1.txt", 1100, "GBP", 3, "months"],
    ]
    server.say("Query", scored("SELECT SUM(fee) FROM turn1_result1"))
    assert session.ask("What are the fees in all?").tables[0]["rows"] == [[6000]]
    server.say("Query")
    server.default = scored("SELECT MAX(notice_period) FROM turn1_result1")
    mixed = session.ask("What is the longest notice?")
    assert mixed.check == "disputed" and "different units (days, months)" in str(mixed.warnings)

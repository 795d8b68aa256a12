"""The team as a model, with the real `openai` client."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import openai
import pytest

from orchestrator import Session, Transcript
from support.home import function, until
from support.model_server import plan, python, sql, step, text_of, word


def turns():
    return sorted(len(Transcript(id).results) for id in Transcript.ids())


def test_plain_and_streamed_requests_with_parts_and_unused_fields(serve):
    served = serve("Picky")
    assert [model.id for model in served.client.models.list()] == ["orchestrator"]
    parts = [{"type": "text", "text": "@Picky one"}]
    tools = [{"type": "function", "function": {"name": "f"}}]
    messages = [{"role": "system", "content": parts}, {"role": "user", "content": parts}]
    whole = served.client.chat.completions.create(model="x", messages=messages, temperature=2, tools=tools)
    assert whole.choices[0].message.content == "ONE" and whole.orchestrator["stop"] == "Completed"
    *chunks, last = served.chat("@Picky two", stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "TWO"
    assert chunks[-1].choices[0].finish_reason == "stop" and last.usage.total_tokens == 0

    with pytest.raises(openai.BadRequestError, match="image_url"):
        served.chat([{"type": "image_url", "image_url": {"url": "data:,"}}])
    for body in (b"{", b"[]", b'{"messages": []}', b'{"messages": [{"role": "user", "content": 5}]}', b"[" * 100_000):
        refused = served.http.post("/v1/chat/completions", content=body)
        assert (refused.status_code, refused.json()["error"]["type"]) == (400, "invalid_request_error")
    assert served.http.post("/v1/chat/completions", content=b" " * 4_000_001).status_code == 413


def test_a_history_goes_on_in_its_session_and_an_edit_forks_it_even_after_a_restart(serve, server):
    server.say(python("x = 10\nx"), python("x *= 2\nx"), python("x // 2"))
    served = serve("Coder")
    assert served.answer("@Coder ten") == "10"
    assert served.answer("@Coder ten", "10\n", "@Coder double it") == "20" and turns() == [2]
    served.process.kill()
    assert serve("Coder").answer("@Coder ten", "10", "@Coder halve it") == "5" and turns() == [2, 2]


def test_an_unknown_history_is_context_and_a_title_adds_no_turn(serve, server):
    server.say(word("It was 7."), word("A title"))
    served = serve("Files")
    assert served.answer("@Files touch:x", "It is 7.", "What was it?") == "It was 7."
    assert "Assistant: It is 7." in server.last and not Path("x").exists() and Transcript("last").replay().matches
    assert served.answer("Give this chat a title: What was it? It was 7.") == "A title" and turns() == [1, 1]


def test_tables_come_as_markdown_and_files_as_links_that_work(serve, server):
    query = sql("SELECT region, amount FROM sales")
    code = "result1.plot.bar()\nopen('a (1).html', 'w').write('<script>1</script>')"
    server.say(plan(step(1, "List", "Analyst"), step(2, "Chart", after=[1])), query, query, python(code), word("See."))
    content = serve("Analyst", "Coder").answer("go")
    assert content.startswith("See.\n\n| Region | Amount |\n|---|---|\n| north | 10 |") and "![" in content
    page, chart = (httpx2.get(url, trust_env=False) for url in re.findall(r"\]\((\S+)\)", content))
    assert chart.content.startswith(b"\x89PNG") and chart.headers["content-type"] == "image/png"
    assert (
        page.headers["content-type"] == "application/octet-stream"
        and "attachment" in page.headers["content-disposition"]
    )
    assert httpx2.get(str(chart.url).replace("/1/", "/2/"), trust_env=False).status_code == 401


def test_a_slow_turn_sends_comments_and_a_client_that_leaves_stops_it(serve, home):
    body = {"messages": [{"role": "user", "content": "@Files await:never"}], "stream": True}
    with serve("Files").http.stream("POST", "/v1/chat/completions", json=body) as response:
        assert any(line.startswith(":") for line in response.iter_lines())
    until(lambda: home.events()[-1].get("stop") == "Interrupted")


def test_an_approval_that_nobody_can_give_is_a_refusal(serve):
    assert "needs approval" in serve(workers={"Files": function("files", approve=True)}).answer("@Files touch:x")
    assert not Path("x").exists()


def test_conversations_run_side_by_side_and_idle_ones_come_back(serve, server):
    together = threading.Barrier(12)

    def reply(request):
        text = text_of(request)
        return f"{'had' if 'again' in text or together.wait(30) < 0 else 'got'} {re.search(r'n[0-9]+', text)[0]}"

    server.default = reply
    served = serve("Writer")
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(served.answer, (f"@Writer n{n}" for n in range(12)))) == [
            f"got n{n}" for n in range(12)
        ]
    for n in range(12):
        assert served.answer(f"@Writer n{n}", f"got n{n}", "@Writer again") == f"had n{n}"
    assert turns() == [2] * 12


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_a_stopped_server_leaves_its_session_resumable(serve, server, how):
    server.say(plan(step(1, "touch:begun await:never", "Files")), word("Resumed."))
    served = serve("Files")
    with served.chat("go", stream=True):
        until(Path("begun").exists)
        getattr(served.process, how)()
        served.process.wait(20)
    with Session.open("last") as session:
        assert session.resume().message == "Resumed."


def test_chats_that_differ_only_in_their_system_message_stay_apart(serve, server):
    def ask(system, *texts):
        messages = [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(texts)]
        served.client.chat.completions.create(model="x", messages=[{"role": "system", "content": system}, *messages])
        return text_of(server.requests[-1])

    served, server.default = serve("Echo"), word("Hello.")
    ask("Team red", "hi"), ask("Team blue", "hi")
    assert "Team blue" not in ask("Team red", "hi", "Hello.", "more") and turns() == [1, 2]
    assert "It is noon" in ask("It is noon", "hi", "Hello.", "more", "Hello.", "again") and turns() == [1, 3]


def test_a_reply_lists_its_readings_and_the_next_message_may_pick_one(serve, server):
    server.say(*(sql(f"SELECT {measure}(amount) AS n FROM sales") for measure in ("sum", "max", "min")))
    served = serve("Analyst")
    first = served.answer("@Analyst how much?")
    assert "/pick N" in first and re.search(r"^2\. .*10.*lowest amount", first, re.MULTILINE)
    with pytest.raises(openai.BadRequestError, match="/pick 1 or /pick 2"):
        served.chat("@Analyst how much?", first, "/pick 3")
    assert served.answer("@Analyst how much?", first, "/pick 2") == "N: 10 (north)"

"""An OpenAI-compatible server on loopback, whose replies a test writes."""

import json
import math
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATIENCE = 120  # seconds, for whatever is sure to happen. Only a failing test waits this long.
SECOND_ATTEMPT = "Before the block, work out the query's steps in a few lines."  # how the request for it ends
_LONGEST_LEAD = 5  # seconds. A second attempt that is retried or resumed has no first one to wait for.


@dataclass
class Stream:
    chunks: list
    finish: str | None = "stop"
    reasoning: str = ""
    streamed: bool = True
    delay: float = 0
    prompt_tokens: int = 100
    calls: tuple = ()  # (name, arguments)
    events: tuple = ()  # sent as they are, before the chunks
    broken: bool = False  # the connection drops in mid-chunk
    logprobs: tuple = ()  # as llama.cpp gives them
    ends_after: threading.Event | None = None  # the stream stays open, with its chunks sent, until this is set


@dataclass
class Refusal:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def step(id, task, send_to="Coder", *, after=(), review=(), **more):
    edges = [{"step": n, "kind": "sequential"} for n in after] + [{"step": n, "kind": "interactive"} for n in review]
    return {"id": id, "task": task, "send_to": send_to, "depends_on": edges, **more}


def plan(*steps, reasoning="Because."):
    return json.dumps({"plan_reasoning": reasoning, "stop": "InProcess", "init_plan": list(steps)})


def word(message, stop="Completed"):
    return json.dumps({"stop": stop, "send_to": "User", "message": message})


def python(code):
    return f"```python\n{code}\n```"


def sql(query):
    return f"```sql\n{query}\n```"


def scored(*tokens, finish="stop"):
    """A reply with probabilities. A token is its text, (text, probability), or those and {other text: probability}.

    The tokens are those after the opening. A sure end of the reply is added, unless the last has the text "".
    """
    entries = [_scored_token(token) if isinstance(token, str) else _scored_token(*token) for token in tokens]
    if finish == "stop" and (not entries or entries[-1]["token"]):
        entries.append(_scored_token(""))
    return Stream([entry["token"] for entry in entries], finish, logprobs=tuple(entries))


def _scored_token(text, probability=1.0, others=()):
    ranked = sorted([(text, probability), *dict(others).items()], key=lambda pair: -pair[1])
    return _logprob(text, probability) | {"top_logprobs": [_logprob(*pair) for pair in ranked]}


def _logprob(text, probability):
    return {"token": text, "bytes": list(text.encode()), "logprob": math.log(probability)}


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


class Server:
    """Gives the queued replies in order. One that is a function is given the request. Then `default` takes over."""

    def __init__(self, port=0):
        self.replies, self.requests, self.headers = deque(), [], []
        self.paths, self.loaded = [], []  # the latter as Ollama lists its models
        self.pages = {}  # what a GET gives, by its path
        self.default = Refusal(400, {"error": {"message": "the test has no reply left"}})
        self._arrived = threading.Condition()
        self._unpaired = set()  # requests that a second attempt may follow, by their last message
        self._http = _Http(("127.0.0.1", port), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def say(self, *replies):
        self.replies.extend(replies)

    @property
    def last(self):
        """The newest message of the latest request."""
        return self.requests[-1]["messages"][-1]["content"]

    def take(self, request, path, headers):
        """Records a request, and gives its reply.

        A query's first two attempts are sent at once, and either thread may get here first. The second waits.
        """
        messages = request.get("messages") or [{}]
        question = str(messages[-1].get("content")).strip()
        with self._arrived:
            if question.endswith(SECOND_ATTEMPT):
                first = question.removesuffix(SECOND_ATTEMPT).strip()
                self._arrived.wait_for(lambda: first in self._unpaired, _LONGEST_LEAD)
                self._unpaired.discard(first)
            else:
                self._unpaired.add(question)
                self._arrived.notify_all()
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(request)
            return self.replies.popleft() if self.replies else self.default

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        pages = {"/api/ps": {"models": self.server.owner.loaded}, **self.server.owner.pages}
        self._send(200, pages.get(self.path.partition("?")[0], {"data": [{"id": "test"}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.owner.take(request, self.path, headers)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Refusal):
            self._send(reply.status, reply.body, reply.headers)
        else:
            self._complete(Stream([reply]) if isinstance(reply, str) else reply, request)

    def _send(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _complete(self, reply, request):
        time.sleep(reply.delay)
        usage = {
            "prompt_tokens": reply.prompt_tokens,
            "completion_tokens": 10,
            "prompt_tokens_details": {"cached_tokens": 40},
        }
        if not (reply.streamed and request.get("stream")):
            message = {"content": "".join(reply.chunks), "reasoning_content": reply.reasoning}
            choice = {"message": message, "finish_reason": reply.finish}
            if reply.logprobs and request.get("logprobs"):
                choice["logprobs"] = {"content": reply.logprobs}
            self._send(200, {"choices": [choice], "usage": usage})
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        self._event({"choices": []})
        self._event({"choices": [{"delta": {"reasoning_content": reply.reasoning}}]})
        for event in reply.events:
            self._event(event)
        for chunk in reply.chunks:
            self._event({"choices": [{"delta": {"content": chunk}}]})
        for index, (name, arguments) in enumerate(reply.calls):
            for piece in ({"name": name}, *({"arguments": character} for character in json.dumps(arguments))):
                self._event({"choices": [{"delta": {"tool_calls": [{"index": index, "function": piece}]}}]})
        if reply.ends_after:
            reply.ends_after.wait(PATIENCE)
        if reply.broken:
            self.close_connection = True
            return
        if reply.finish:
            self._event({"choices": [{"finish_reason": reply.finish}]})
            self._event({"usage": usage})
            self._event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")

    def _event(self, value):
        data = f"data: {value if isinstance(value, str) else json.dumps(value)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass

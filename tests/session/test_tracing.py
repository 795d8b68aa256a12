"""OpenTelemetry spans, as a collector on loopback gets them."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from support.model_server import plan, step, word


@pytest.fixture
def run(home, server):
    """Takes a turn with these variables set. Gives the spans by name, their bytes, and the standard error."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

    def run(**env):
        server.say(plan(step(1, "private words", "Echo")), word("private answer"))
        env = {name: value.format(url=f"http://127.0.0.1:{collector.server_port}") for name, value in env.items()}
        done = home.cli_process("run", "private request", "--team", home.team("Echo"), env=env)
        sent = (ExportTraceServiceRequest.FromString(body).resource_spans[0] for body in bodies)
        return {span.name: span for each in sent for span in each.scope_spans[0].spans}, b"".join(bodies), done.stderr

    with HTTPServer(("127.0.0.1", 0), Handler) as collector:
        threading.Thread(target=collector.serve_forever, args=(0.01,), daemon=True).start()
        yield run
        collector.shutdown()


def test_turns_steps_and_calls_are_nested_spans_without_their_content(run):
    spans, sent, _ = run(OTEL_EXPORTER_OTLP_ENDPOINT="{url}")
    turn, worker, call = spans["invoke_agent Orchestrator"], spans["invoke_agent Echo"], spans["chat test"]
    assert worker.parent_span_id == call.parent_span_id == turn.span_id
    assert spans["execute_tool echo"].parent_span_id == worker.span_id and b"private" not in sent
    assert {each.key: each.value.int_value for each in call.attributes}["gen_ai.usage.input_tokens"] == 100


def test_content_is_sent_when_asked_for(run):
    _, sent, _ = run(OTEL_EXPORTER_OTLP_ENDPOINT="{url}", OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true")
    assert b"private request" in sent and b"private answer" in sent


@pytest.mark.parametrize("env", [{}, {"OTEL_EXPORTER_OTLP_ENDPOINT": "{url}", "OTEL_SDK_DISABLED": "true"}])
def test_otherwise_nothing_is_imported_or_sent(run, env):
    _, sent, imported = run(PYTHONPROFILEIMPORTTIME="1", **env)
    assert not sent and "orchestrator.session.tracing" in imported and "opentelemetry" not in imported

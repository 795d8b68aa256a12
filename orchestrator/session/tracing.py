"""Turns, steps and model calls as OpenTelemetry spans, under the GenAI conventions. It only watches events."""

import copy
import functools
import json
import logging
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from orchestrator.core import events as ev
from orchestrator.core.state import State
from orchestrator.models.spec import ModelSpec
from orchestrator.transcript.recorder import Observer
from orchestrator.version import __version__

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

_log = logging.getLogger("orchestrator.session")


def tracer_for_session(session: str, state: State, spec_of: Callable[[str], ModelSpec]) -> Observer | None:
    """None, with nothing imported, unless the standard variables ask for traces."""
    exporter = os.environ.get("OTEL_TRACES_EXPORTER", "").lower()
    is_wanted = "otlp" in exporter or (not exporter and any(map(os.environ.get, _ENDPOINTS)))
    if not is_wanted or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    tracer = _tracer()
    return _Spans(tracer, session, state, spec_of) if tracer else None


@functools.cache
def _tracer() -> Any:
    """A provider of our own, so that a host program's is left alone. It sends what is left when the process ends."""
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        _log.warning("No traces are sent, since they need the extra: pip install '.[otel]'")
        return None
    if os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc":
        _log.warning("No traces are sent, since gRPC is not supported. Use the protocol http/protobuf.")
        return None
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "orchestrator"}))
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer("orchestrator", __version__)


class _Spans:
    def __init__(self, tracer: Any, session: str, state: State, spec_of: Callable[[str], ModelSpec]) -> None:
        self._tracer, self._session, self._state, self._spec_of = tracer, session, state, spec_of
        self._with_content = os.environ.get(_CONTENT, "").lower() in ("true", "span_only", "span_and_event")
        self._open: dict[ev.Job | None, Any] = {}  # None is the turn
        self._actions: dict[ev.Job, Any] = {}
        self._inner: dict[ev.Job, _Spans] = {}

    def __call__(self, event: ev.Event | ev.Signal) -> None:
        match event:
            case ev.Nested(_, ev.TurnStarted() | ev.TurnResumed() | ev.TurnEnded()):
                pass  # the step's own span stands for that turn
            case ev.Nested(job, inner) if job in self._open:
                self._inside(job)(inner)
            case ev.StepStarted(job):
                node = self._state.turn.graph.steps[job.key].node
                span = self._open[job] = self._start("invoke_agent", node.send_to, None, event.at)
                span.set_attributes({"gen_ai.agent.name": node.send_to, "orchestrator.step.id": node.id})
                self._content(span, "input", [ev.Message("user", node.task)])
            case ev.StepFinished(job, status, outcome) if job in self._open:
                self._inner.pop(job, None)
                if action := self._actions.pop(job, None):
                    _end(action, event.at, status)
                self._content(self._open[job], "output", [ev.Message("assistant", outcome.text)])
                _end(self._open.pop(job), event.at, None if status == "done" else status)
            case ev.ActionStarted(job, kind, text) if kind != "look":
                name = text.partition(" ")[0] if kind == "call" and " {" in text else kind
                span = self._actions[job] = self._start("execute_tool", name, job, event.at)
                span.set_attribute("gen_ai.tool.name", name)
                if self._with_content:
                    span.set_attribute("gen_ai.tool.call.arguments", text)
            case ev.ActionFinished(job, outcome) if job in self._actions:
                _end(self._actions.pop(job), event.at, outcome.error and (outcome.failure or "failed"))
            case ev.ModelCalled():
                self._model_called(event)
            case ev.TurnStarted() | ev.TurnResumed():
                self._turn(event.at)
            case ev.TurnEnded(stop, message):
                span = self._turn(event.at)
                span.set_attribute("orchestrator.stop", stop)
                self._content(span, "output", [ev.Message("assistant", message)])
                _end(self._open.pop(None), event.at, stop if stop == "TaskFailure" else None)

    def _inside(self, job: ev.Job) -> "_Spans":
        if job not in self._inner:
            inner = self._inner[job] = copy.copy(self)
            inner._state = self._state.inside(job)
            inner._open, inner._actions, inner._inner = {None: self._open[job]}, {}, {}
        return self._inner[job]

    def _turn(self, at: float) -> Any:
        """Made on demand, since a turn that is resumed after a crash has no first event."""
        if None not in self._open:
            attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "Orchestrator"}
            attributes["gen_ai.conversation.id"] = self._session
            span = self._tracer.start_span("invoke_agent Orchestrator", attributes=attributes, start_time=_ns(at))
            self._content(span, "input", [ev.Message("user", self._state.turn.opening.message)])
            self._open[None] = span
        return self._open[None]

    def _start(self, operation: str, name: str, parent: ev.Job | None, at: float) -> Any:
        from opentelemetry.trace import SpanKind, set_span_in_context

        return self._tracer.start_span(
            f"{operation} {name}",
            set_span_in_context(self._open.get(parent) or self._turn(at)),
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._session},
            start_time=_ns(at),
        )

    def _model_called(self, call: ev.ModelCalled) -> None:
        span = self._start("chat", call.model, call.job, call.at - call.seconds)
        spec = self._spec_of(self._state.full_name(call.role))
        span.set_attributes(
            {
                "gen_ai.provider.name": spec.provider or ("openai" if spec.base_url else "llama.cpp"),
                "gen_ai.request.model": call.model,
                "gen_ai.agent.name": call.role,
                "gen_ai.usage.input_tokens": call.usage.prompt_tokens,
                "gen_ai.usage.cache_read.input_tokens": call.usage.cached_tokens,
                "gen_ai.usage.output_tokens": call.usage.completion_tokens,
                "gen_ai.response.finish_reasons": ["stop" if call.complete else "length"],
            }
        )
        if host := urlsplit(spec.base_url).hostname:
            span.set_attribute("server.address", host)
        *sent, reply = self._state.exchanges[call.role]
        self._content(span, "input", sent)
        self._content(span, "output", [reply])
        _end(span, call.at, None)

    def _content(self, span: Any, direction: str, messages: list[ev.Message]) -> None:
        if self._with_content:
            listed = [{"role": each.role, "parts": [{"type": "text", "content": each.content}]} for each in messages]
            span.set_attribute(f"gen_ai.{direction}.messages", json.dumps(listed, ensure_ascii=False))


def _end(span: Any, at: float, error: str | None) -> None:
    """An error is given by its kind alone, since its text may quote the user's data."""
    from opentelemetry.trace import StatusCode

    if error:
        span.set_attribute("error.type", error)
        span.set_status(StatusCode.ERROR)
    span.end(_ns(at))


def _ns(seconds: float) -> int:
    return int(seconds * 1e9)

"""A stream that is left early leaves no generator for the garbage collector."""

import asyncio
import contextlib
import gc
import itertools
import sys
import weakref
from pathlib import Path

import pytest

from orchestrator.core.events import Message
from orchestrator.errors import ModelError
from orchestrator.models.base import Request
from orchestrator.models.client import ServedModel
from orchestrator.models.spec import ModelEntry, parse
from support.model_server import Stream


@pytest.mark.parametrize("way", ["runs away", "is cancelled", "fails"])
def test_every_generator_is_closed(server, way):
    refused = [{"error": {"code": 401, "message": "No."}}] if way == "fails" else []
    server.say(Stream(itertools.repeat("again " * 200), events=refused))
    model = ServedModel(parse(ModelEntry("m", server.url), Path()), None)
    started = weakref.WeakSet()

    def show(_):
        if way == "is cancelled":
            asyncio.current_task().cancel()

    async def leave_early():
        await model.prepare(print)
        sys.set_asyncgen_hooks(firstiter=started.add)
        with contextlib.suppress(asyncio.CancelledError, ModelError):
            await asyncio.create_task(model.complete(Request((Message("user", "Hi."),)), show, print))
        await model.close()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return [generator.__qualname__ for generator in started if generator.ag_frame]

    gc.disable()
    try:
        assert asyncio.run(leave_early()) == []
    finally:
        gc.enable()

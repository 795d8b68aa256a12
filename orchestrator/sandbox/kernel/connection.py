"""One Jupyter kernel process, and the messages that pass to and from it."""

import ast
import asyncio
import contextlib
import json
import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from orchestrator.sandbox.package import GUEST_PACKAGE
from orchestrator.sandbox.policy import Policy
from orchestrator.sandbox.process import Process
from orchestrator.text import clip, last_line

GRACE = 2.0  # seconds that interrupted code has to stop
CALL_TIMEOUT = 120.0

_END_OF_INPUT = "\x04"
_RUNTIME = f"__import__('{GUEST_PACKAGE}.runtime').runtime"
_ARGUMENTS = (
    "--IPKernelApp.log_level=CRITICAL",
    "--IPKernelApp.parent_handle=0",
    "--HistoryManager.enabled=False",
    "--InteractiveShellApp.ignore_cwd=True",
)

Answer = Callable[[str], Awaitable[str]]  # to a question that running code puts to the host


class KernelLost(Exception):
    """The kernel is gone, for the reason given."""


class Connection:
    def __init__(self, policy: Policy) -> None:
        self.process = Process(policy)
        self.reach = policy.reach()
        self._end_mark = f"\x1e{secrets.token_hex(8)}"
        self._client: Any = None

    @property
    def alive(self) -> bool:
        return self._client is not None and not self.process.ended.done()

    async def start(self) -> None:
        from jupyter_client.asynchronous.client import AsyncKernelClient
        from jupyter_client.connect import write_connection_file

        process, startup = self.process, list[str]()
        transport, address = ("tcp", "127.0.0.1") if os.name == "nt" else ("ipc", str(process.scratch / "k"))
        file, details = write_connection_file(
            str(process.scratch / "kernel.json"), ip=address, transport=transport, key=secrets.token_hex(16).encode()
        )
        process.on_output = startup.append
        command = [process.policy.python.executable, "-P", "-m", f"{GUEST_PACKAGE}.start", "-f", file, *_ARGUMENTS]
        await process.start(command, {"MPLBACKEND": f"module://{GUEST_PACKAGE}.charts"})
        self._client = AsyncKernelClient()
        self._client.load_connection_info(details)
        self._client.start_channels(iopub=False, stdin=True, hb=False)
        try:
            await self._evaluate(f"{_RUNTIME}.set_up()")
            await self.finish("", startup.append)
        except KernelLost as lost:
            raise KernelLost(f"The kernel did not start. {lost} {last_line(''.join(startup))}") from None

    async def run(
        self, code: str, output: Callable[[str], None], timeout: float | None, answer: Answer | None = None
    ) -> bool:
        """Returns False if the code had to be interrupted. Raises KernelLost. Follow with `finish`."""
        self.process.on_output = output
        request = self._client.execute(code, allow_stdin=answer is not None, stop_on_error=False)
        try:
            async with self._answering(request, answer):
                await self._reply(request, timeout)
        except (TimeoutError, asyncio.CancelledError) as stopped:
            self._client.control_channel.send(self._client.session.msg("interrupt_request", {}))
            try:
                await self._reply(request, GRACE)
            except (TimeoutError, KernelLost):
                await self.close()
            if isinstance(stopped, asyncio.CancelledError):
                raise
            return False
        return True

    async def finish(self, code: str, output: Callable[[str], None]) -> dict[str, Any]:
        """What the last cell came to, once all that it printed has reached `output`."""
        drained, held = asyncio.Event(), ""

        def until_mark(text: str) -> None:
            nonlocal held
            text, found, _ = (held + text).partition(self._end_mark)
            cut = text.rfind(self._end_mark[0])
            held = text[cut:] if not found and cut >= 0 and self._end_mark.startswith(text[cut:]) else ""
            output(text.removesuffix(held))
            if found:
                self.process.on_output = lambda _: None
                drained.set()

        self.process.on_output = until_mark
        result: dict[str, Any] = await self.call("finish", code=code, end_mark=self._end_mark)
        try:
            await asyncio.wait_for(drained.wait(), GRACE)
        except TimeoutError:
            await self.close()
            raise KernelLost("The code closed the kernel's output.") from None
        return result

    async def call(self, name: str, patience: float = CALL_TIMEOUT, /, **arguments: Any) -> Any:
        text = await self._evaluate(f"{_RUNTIME}.call({name!r}, {json.dumps(arguments)!r})", patience)
        return json.loads(ast.literal_eval(text))

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.stop_channels()
            await self.process.kill()

    @contextlib.asynccontextmanager
    async def _answering(self, request: str, answer: Answer | None) -> AsyncIterator[None]:
        """Jupyter's channel for typed input carries the questions, so the sandbox needs no other opening."""
        client = self._client

        async def serve(answer: Answer) -> None:
            while True:
                message = await client.get_stdin_msg()
                if message["parent_header"].get("msg_id") != request:
                    continue
                reply = _END_OF_INPUT
                try:
                    if not message["content"].get("password"):
                        reply = await answer(str(message["content"].get("prompt")))
                except Exception:
                    client.input(_END_OF_INPUT)  # or the code waits until its time is up
                    raise
                client.input(reply)

        if answer is None:
            yield
            return
        serving = asyncio.create_task(serve(answer))
        try:
            yield
        finally:
            serving.cancel()
            await asyncio.wait([serving])
        if not serving.cancelled():
            serving.result()

    async def _evaluate(self, expression: str, timeout: float = CALL_TIMEOUT) -> str:
        if self._client is None:
            raise KernelLost("It did not stop when interrupted.")
        request = self._client.execute("", silent=True, user_expressions={"value": expression}, allow_stdin=False)
        try:
            value = (await self._reply(request, timeout))["user_expressions"]["value"]
        except (TimeoutError, KeyError):
            value = {"status": "error", "ename": "TimeoutError", "evalue": "it stopped answering"}
        if value["status"] != "ok":
            await self.close()
            raise KernelLost(clip(f"The kernel broke: {value['ename']}: {value['evalue']}", 400))
        return str(value["data"].get("text/plain"))

    async def _reply(self, request: str, timeout: float | None) -> dict[str, Any]:
        async def receive() -> dict[str, Any]:
            while (message := await self._client.get_shell_msg())["parent_header"].get("msg_id") != request:
                pass
            return dict(message["content"])

        reply, excess = asyncio.create_task(receive()), asyncio.create_task(self.process.excess())
        ended = self.process.ended
        try:
            watched: list[asyncio.Task[Any]] = [reply, excess, ended]
            done, _ = await asyncio.wait(watched, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            reply.cancel()
            excess.cancel()
        if reply in done:
            return reply.result()
        if not done:
            raise TimeoutError
        await self.close()
        raise KernelLost(excess.result() if excess in done else f"The kernel died with exit code {ended.result()}.")

"""A worker for HTTP operations that the team file declares. The model only fills in their arguments."""

import asyncio
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal
from urllib.parse import quote, urlsplit

from orchestrator.plugin import OptionError, Outcome, StepContext, StepError, as_text, object_schema
from orchestrator.workers.tools.base import STRINGS, ToolInfo, ToolWorker, expanded

LARGEST_RESPONSE = 2_000_000  # bytes

_SLOT = re.compile(r"\{(\w+)\}")
_OPERATION = object_schema(
    description={"type": "string"},
    path={"type": "string", "pattern": "^/"},
    method={"enum": ["GET", "POST", "PUT", "PATCH", "DELETE"]},
    parameters={"type": "object", "additionalProperties": {"type": "object"}},
    optional={"type": "array", "items": {"type": "string"}},
) | {"required": ["description", "path"]}


class HttpWorker(ToolWorker):
    options_schema: ClassVar[dict[str, Any]] = ToolWorker.options_schema | {
        "base_url": {"type": "string", "pattern": "^https?://"},
        "headers": STRINGS,
        "query": STRINGS,
        "operations": {"type": "object", "minProperties": 1, "additionalProperties": _OPERATION},
    }
    required_options = ("base_url", "operations")

    def __init__(self, name: str, options: Mapping[str, Any], folder: Path) -> None:
        super().__init__(name, options, folder)
        operations = options["operations"].values()
        self.description = self.description or " ".join(operation["description"] for operation in operations)
        self._only_reads = all(operation.get("method", "GET") == "GET" for operation in operations)
        self.approve = options.get("approve", not self._only_reads)
        self._service = _Service(options, self.secrets)
        self.sources = [self._service]

    @property
    def is_safe_to_repeat(self) -> bool:
        return self.repeatable or self._only_reads

    async def check(self) -> list[str]:
        await self._service.reach()
        return await super().check()


class _Service:
    def __init__(self, options: Mapping[str, Any], secrets: list[str]) -> None:
        from jsonschema import Draft202012Validator, SchemaError

        self._base, self._operations = options["base_url"].rstrip("/"), options["operations"]
        if "@" in self._base.split("/")[2] or _SLOT.search(self._base):
            raise OptionError(["base_url"], "Write the host out, and put credentials in `headers`.")
        self._headers = expanded(options.get("headers", {}), ["headers"], secrets)
        self._query = expanded(options.get("query", {}), ["query"], secrets)
        self._tools = []
        for name, operation in self._operations.items():
            slots = {slot: {"type": "string"} for slot in _SLOT.findall(operation["path"])}
            schema = object_schema(**slots | operation.get("parameters", {}))
            schema["required"] = [
                key for key in schema["required"] if key in slots or key not in operation.get("optional", ())
            ]
            try:
                Draft202012Validator.check_schema(schema)
            except SchemaError as error:
                raise OptionError(["operations", name, "parameters"], f"Not JSON Schema: {error.message}.") from None
            self._tools.append(ToolInfo(name, operation["description"], schema))

    async def tools(self) -> list[ToolInfo]:
        return self._tools

    async def close(self) -> None:
        pass

    async def reach(self) -> None:
        address = urlsplit(self._base)
        try:
            port = address.port or (443 if address.scheme == "https" else 80)
            (await asyncio.wait_for(asyncio.open_connection(address.hostname, port), 10))[1].close()
        except (OSError, ValueError) as error:
            raise StepError(f"Cannot reach {address.netloc}: {error}. Check base_url.") from None

    async def call(self, step: StepContext, name: str, arguments: dict[str, Any]) -> Outcome:
        import httpx2

        operation = self._operations[name]
        method, slots = operation.get("method", "GET"), _SLOT.findall(operation["path"])
        if any(not as_text(arguments.get(slot, "")).strip(".") for slot in slots):
            return Outcome(error=f"Each of {', '.join(slots)} needs a value that is more than dots.")
        url = httpx2.URL(
            self._base + _SLOT.sub(lambda slot: quote(as_text(arguments[slot[1]]), safe=""), operation["path"])
        )
        rest = {key: value for key, value in arguments.items() if key not in slots and value is not None}
        in_query = method in ("GET", "DELETE")
        url = url.copy_merge_params((rest if in_query else {}) | self._query)
        body = bytearray()
        doubt: Literal["uncertain"] | None = None if method == "GET" else "uncertain"  # once it has been sent
        try:
            # Redirects are not followed, because they would let a reply choose the host.
            async with (
                httpx2.AsyncClient(headers=self._headers, timeout=None, follow_redirects=False) as client,
                client.stream(method, url, json=None if in_query else rest) as response,
            ):
                async for data in response.aiter_bytes():
                    body += data
                    if len(body) > LARGEST_RESPONSE:
                        return Outcome(
                            error=f"The response is over {LARGEST_RESPONSE:,} bytes. Ask for less.", failure=doubt
                        )
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            return Outcome(error=f"Cannot reach {url.host}: {error or type(error).__name__}.")
        except httpx2.HTTPError as error:
            return Outcome(error=f"{url.host} gave no whole answer: {error or type(error).__name__}.", failure=doubt)
        text = body.decode(response.encoding or "utf-8", errors="replace")
        status = f"HTTP {response.status_code} {response.reason_phrase}"
        if response.is_success:
            return Outcome(text or status)
        return Outcome(text, status, failure=None if response.is_client_error else doubt)

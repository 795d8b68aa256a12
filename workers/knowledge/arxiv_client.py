"""A client for arXiv's API that keeps to its terms: one request at a time, three seconds apart."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

from orchestrator import __version__
from orchestrator.plugin import OrchestratorError, one_line

API = "https://export.arxiv.org/api/query"
INTERVAL = 3.0
PAGE = 50
ATTEMPTS = 4
LONGEST_WAIT = 120.0
LARGEST_DOWNLOAD = 100_000_000

_THROTTLED = (406, 429)
_HEADERS = {"User-Agent": f"Orchestrator/{__version__}"}
_NAMES = {"": "http://www.w3.org/2005/Atom", "os": "http://a9.com/-/spec/opensearch/1.1/"}


class ArxivError(OrchestratorError):
    pass


@dataclass(frozen=True, slots=True)
class Paper:
    id: str
    version: int
    title: str
    abstract: str
    pdf_path: str


@dataclass(slots=True)
class _Limiter:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    free_at: float = 0


_limiters: dict[str, _Limiter] = defaultdict(_Limiter)  # by host, for every fork and session in this process


class Client:
    def __init__(self, url: str, interval: float, notify: Callable[[str], None]) -> None:
        self._url, self._notify = url, notify
        self._address = urlsplit(url)
        self._interval = max(interval, INTERVAL) if (self._address.hostname or "").endswith("arxiv.org") else interval

    async def search(self, topic: str, most: int) -> AsyncIterator[list[Paper]]:
        """A page at a time. If the topic finds nothing as a phrase, its words are tried apart."""
        words = re.findall(r"[\w'-]+", topic)[:12]
        if not words:
            raise ArxivError("The topic has no words to search for.")
        for query in dict.fromkeys([f'all:"{" ".join(words)}"', " AND ".join(f"all:{word}" for word in words)]):
            start, total = 0, 0
            while start < most and (start == 0 or start < total):
                papers, total = await self._page(query, start, min(PAGE, most - start), total)
                if not papers:
                    break
                yield papers[: most - start]
                start += len(papers)
            if start:
                return

    async def pdf(self, paper: Paper) -> bytes:
        """From the API's own host, whatever the feed's link says."""
        status, body = await self._get(f"{self._address.scheme}://{self._address.netloc}{paper.pdf_path}", None)
        if status != 200:
            raise ArxivError(f"HTTP {status}")
        return body

    async def _page(self, query: str, start: int, count: int, total: int) -> tuple[list[Paper], int]:
        for _ in range(ATTEMPTS):
            status, body = await self._get(self._url, {"search_query": query, "start": start, "max_results": count})
            try:
                feed = _feed_in(body)
                entries = feed.findall("entry", _NAMES)
                if entries and "/api/errors" in entries[0].findtext("id", "", _NAMES):
                    raise ArxivError(
                        f"arXiv refused the search: {one_line(entries[0].findtext('summary', '', _NAMES), 300)}"
                    )
                total = max(total, int(feed.findtext("os:totalResults", None, _NAMES)))
            except (SyntaxError, ValueError, TypeError):
                if status != 200:
                    raise ArxivError(f"arXiv answered HTTP {status}. Check the worker's base_url.") from None
                continue
            if entries or start >= total:  # an empty page in mid-list is a known hiccup, and passes
                return [paper for paper in map(_paper, entries) if paper], total
        raise ArxivError(f"arXiv sent an empty or broken page {ATTEMPTS} times. Try again later.")

    async def _get(self, url: str, parameters: dict[str, Any] | None) -> tuple[int, bytes]:
        import httpx2

        limiter = _limiters[self._address.netloc]
        for attempt in range(1, ATTEMPTS + 1):
            async with limiter.turn:
                await asyncio.sleep(limiter.free_at - time.monotonic())
                wait = self._interval
                try:
                    async with (
                        asyncio.timeout(300),
                        httpx2.AsyncClient(timeout=60, follow_redirects=True, headers=_HEADERS) as client,
                        client.stream("GET", url, params=parameters) as response,
                    ):
                        if response.status_code not in _THROTTLED and response.status_code < 500:
                            return response.status_code, await _bounded(response)
                        cause = f"HTTP {response.status_code}"
                        asked = _seconds_in(response.headers.get("retry-after", ""))
                        wait = max(wait, wait * attempt if asked is None else asked)
                except (httpx2.HTTPError, TimeoutError) as error:
                    cause = str(error) or type(error).__name__
                finally:
                    limiter.free_at = time.monotonic() + min(wait, LONGEST_WAIT)
            if wait > LONGEST_WAIT:
                raise ArxivError(f"arXiv asks for a pause of {wait:.0f} s ({cause}). Try again then.")
            if attempt < ATTEMPTS:
                self._notify(f"arXiv: {cause}. Trying again in {wait:.0f} s.")
        raise ArxivError(f"Cannot reach {self._address.netloc}: {cause}. Check the connection, or try again later.")


async def _bounded(response: Any) -> bytes:
    body = bytearray()
    async for data in response.aiter_bytes():
        body += data
        if len(body) > LARGEST_DOWNLOAD:
            raise ArxivError(f"it is over {LARGEST_DOWNLOAD:,} bytes")
    return bytes(body)


def _feed_in(body: bytes) -> Any:
    """Raises SyntaxError for broken XML, and ValueError for a DOCTYPE, whose entities could hide text."""
    from lxml import etree

    feed = etree.fromstring(body, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True))
    if feed.getroottree().docinfo.doctype:
        raise ValueError("a feed has no DOCTYPE")
    return feed


def _paper(entry: Any) -> Paper | None:
    named = re.search(r"/abs/(.+?)(?:v(\d+))?$", entry.findtext("id", "", _NAMES).strip())
    if named is None:
        return None
    title, abstract = (" ".join(entry.findtext(tag, "", _NAMES).split()) for tag in ("title", "summary"))
    link = entry.find("link[@title='pdf']", _NAMES)
    path = urlsplit(link.get("href", "")).path if link is not None else ""
    return Paper(named[1], int(named[2] or 1), title, abstract, path if path.startswith("/") else f"/pdf/{named[1]}")


def _seconds_in(retry_after: str) -> float | None:
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return mktime_tz(date) - time.time() if date else None

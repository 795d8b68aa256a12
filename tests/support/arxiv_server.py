"""A loopback server that follows arXiv's documented API, with made-up papers."""

import io
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

PAPERS = [
    (
        "2501.00001v2",
        "Horizons",
        "Black holes are regions of spacetime where gravity is so strong that light cannot escape.",
    ),
    ("2501.00001v1", "Horizons", "An outdated draft about black holes."),
    (
        "2501.00002v1",
        "Mergers",
        "When two black holes merge, they send out gravitational waves that detectors can measure.",
    ),
    (
        "astro-ph/0100003v1",
        "Beacons",
        "Quasars are luminous galactic nuclei, powered by gas that falls into black holes.",
    ),
    ("2501.00004v1", "Surveys", "Distant quasars reveal the gas between galaxies through absorption lines."),
]


def pdf_of(*pages):
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with PdfPages(data := io.BytesIO()) as document:
        for text in pages:
            figure = Figure(figsize=(12, 3))
            figure.text(0.01, 0.5, text)
            document.savefig(figure)
    return data.getvalue()


def feed(total, entries=""):
    return (
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/">'
        f"<opensearch:totalResults>{total}</opensearch:totalResults>{entries}</feed>"
    )


def entry(id, title, summary):
    link = f'<link title="pdf" href="http://arxiv.org/pdf/{id}"/>'
    return f"<entry><id>http://arxiv.org/abs/{id}</id><title>{title}</title><summary>{summary}</summary>{link}</entry>"


class Arxiv(ThreadingHTTPServer):
    """Gives two papers a page. `faults` are (status, body, headers) to send first, or None to behave once."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/query"
        self.faults, self.arrivals, self.pdfs = deque(), [], {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.arrivals.append(time.monotonic())
        status, body, headers = (self.server.faults and self.server.faults.popleft()) or self._answer()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def _answer(self):
        url = urlsplit(self.path)
        if url.path.startswith("/pdf/"):
            return (200, self.server.pdfs[url.path[5:]], {}) if url.path[5:] in self.server.pdfs else (404, "", {})
        query = {name: value for name, (value,) in parse_qs(url.query).items()}
        found = [paper for paper in PAPERS if query["search_query"][4:].strip('"').lower() in paper[2].lower()]
        page = found[int(query["start"]) :][: min(2, int(query["max_results"]))]
        return 200, feed(len(found), "".join(entry(*paper) for paper in page)), {}

    def log_message(self, *_):
        pass

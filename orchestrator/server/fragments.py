"""The parts of an answer that the page fetches as the user reads on: a table's pages, and a fork's items."""

from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from orchestrator.server.answers import Answer
from orchestrator.server.conversations import Conversations
from orchestrator.server.files import section_in
from orchestrator.server.rendering import Templates
from orchestrator.server.responses import reply
from orchestrator.server.steps import by_place
from orchestrator.server.tables import Order, page_of


class _View(BaseModel):
    page: int = Field(default=0, ge=0)
    sort: int | None = Field(default=None, ge=0)  # a column
    descending: bool = False


class Fragments:
    def __init__(self, conversations: Conversations, templates: Templates) -> None:
        self._conversations = conversations
        self._render = templates.render

    def routes(self) -> list[Route]:
        return [
            Route("/api/sessions/{id}/turns/{turn}/tables/{name}", self._table),
            Route("/api/sessions/{id}/turns/{turn}/items/{place}", self._items),
        ]

    def _table(self, request: Request) -> Response:
        answer = Answer(*section_in(self._conversations, request))
        name, view = request.path_params["name"], _view_in(request)
        if name not in answer.tables:
            raise HTTPException(404, "That turn has no such table.")
        order = None if view.sort is None else Order(view.sort, view.descending)
        page = page_of(name, answer.tables[name], answer.recording.folder, view.page, order)
        return reply({"html": self._render("table", "rows", answer, page)})

    def _items(self, request: Request) -> Response:
        answer = Answer(*section_in(self._conversations, request))
        place = request.path_params["place"]
        step = dict(by_place(answer.section.result.plan)).get(place)
        if not (step and step.children):
            raise HTTPException(404, "That turn has no such step.")
        return reply({"html": self._render("steps", "items", step, place, answer, _view_in(request).page)})


def _view_in(request: Request) -> _View:
    try:
        return _View.model_validate(dict(request.query_params))
    except ValidationError:
        raise HTTPException(400, "The page and the column must be whole numbers, from 0.") from None

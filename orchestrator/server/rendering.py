"""The page's templates. Each is a set of macros, and a macro renders one region."""

from pathlib import Path
from typing import Any

from orchestrator.core.change_lines import change_lines
from orchestrator.core.task_words import for_reader
from orchestrator.engine.approval import was_refused
from orchestrator.server import steps, wording
from orchestrator.server.access import Access
from orchestrator.server.tables import Pages
from orchestrator.session.export import documents
from orchestrator.text import harmless

SHARED_STYLES = Path(documents.__file__).with_name("answer.css")


class Templates:
    def __init__(self, access: Access) -> None:
        self.environment = documents.environment(Path(__file__).with_name("templates"))
        self.environment.globals |= {"link": access.link, "looks": steps, "Pages": Pages, "change_lines": change_lines}
        self.environment.filters |= {"for_reader": for_reader, "without_python": wording.without_python}
        self.environment.tests["refusal"] = was_refused

    def shell(self) -> str:
        """It holds nothing of the user's, since the cookie alone opens it."""
        return harmless(self.environment.get_template("shell.html.j2").render())

    def render(self, template: str, macro: str, *arguments: Any) -> str:
        module = self.environment.get_template(f"{template}.html.j2").module
        return harmless(getattr(module, macro)(*arguments)).strip()

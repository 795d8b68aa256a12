"""The conversation as a model that plans in lines sees it: only the files that its request is about."""

from orchestrator.core.events import Overview
from orchestrator.core.mentions import files_named
from orchestrator.core.state import Turn
from orchestrator.data.tables import is_table
from orchestrator.engine.planner.dialogue import Dialogue


class FocusedDialogue(Dialogue):
    def listing(self, turn: Turn) -> list[str]:
        """Shown other files beside those that were named, the model drags them into the plan."""
        files = super().listing(turn)
        return files_named(turn.request, files) or files

    def catalogue(self, turn: Turn) -> Overview | None:
        """The model needs it only to find the file, and waits for every line that it is shown."""
        named = files_named(turn.request, turn.known_files)
        if named and all(map(is_table, named)):
            return None
        return turn.catalogue

    def announces_new_chat(self, turn: Turn) -> bool:
        """The prompt's examples are other chats."""
        return turn.number == 1

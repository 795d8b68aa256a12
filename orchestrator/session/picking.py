"""Read the message `/pick N`."""

from orchestrator.core.events import Pick
from orchestrator.core.result import picks_of
from orchestrator.core.state import State, Turn
from orchestrator.errors import UsageError
from orchestrator.text import counted

_COMMAND = "/pick"


def is_pick(message: str) -> bool:
    return message.split(maxsplit=1)[:1] == [_COMMAND]


def pick_in(message: str, state: State) -> Pick:
    """Raises UsageError unless the message names one of the readings on offer."""
    turn = turn_with_readings(state)
    if turn is None:
        raise UsageError("There is no reading to pick. Only the last answer's readings can be picked, if it has any.")
    by_number = {str(number): pick for number, pick in enumerate(picks_of(turn), 1)}
    pick = by_number.get(message.strip().removeprefix(_COMMAND).strip())
    if pick is None:
        choices = " or ".join(f"{_COMMAND} {number}" for number in by_number)
        raise UsageError(f"The answer has {counted(len(by_number), 'other reading')}. Write {choices}.")
    if pick.worker not in state.cards:
        raise UsageError(f"That reading needs the worker {pick.worker}. Pass a --team that has it.")
    return pick


def turn_with_readings(state: State) -> Turn | None:
    """The last turn, if it has any. A pick with none of its own leaves the list open, for a change of mind."""
    for turn in reversed(state.turns):
        if picks_of(turn):
            return turn
        if turn.opening.pick is None:
            break
    return None

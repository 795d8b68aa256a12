"""What a message must be to start a turn."""

from orchestrator.errors import UsageError

LONGEST_MESSAGE = 200_000  # characters


def check_message(message: str) -> None:
    if not message.strip():
        raise UsageError("The request is empty. Say what you want done.")
    if len(message) > LONGEST_MESSAGE:
        raise UsageError(
            f"The request has {len(message):,} characters, and the limit is {LONGEST_MESSAGE:,}. "
            "Put the long part in a file and name that."
        )

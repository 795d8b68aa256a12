"""Messages that the user sends into a running turn, from any thread."""

import threading
from collections.abc import Callable


class Inbox:
    def __init__(self) -> None:
        self.wake: Callable[[], object] = lambda: None  # called in the sender's thread
        self._messages: list[str] = []
        self._is_open = False
        self._lock = threading.Lock()

    def open(self) -> None:
        self._is_open = True

    def put(self, message: str) -> bool:
        """Whether it was taken."""
        with self._lock:
            if self._is_open:
                self._messages.append(message)
                self.wake()
            return self._is_open

    def take(self, *, close_if_empty: bool = False) -> list[str]:
        """Closing under the same lock means that no message slips in between the last look and the turn's end."""
        with self._lock:
            messages, self._messages = self._messages, []
            self._is_open &= bool(messages) or not close_if_empty
            return messages

    def close(self) -> list[str]:
        with self._lock:
            self._is_open = False
        return self.take()

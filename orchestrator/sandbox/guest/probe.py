"""Usage: probe.py PERMITTED HIDDEN OUTSIDE PORT

Try what a sandbox must allow and what it must stop. Prints the error number of each attempt, or 0 if it succeeded.
"""

import _socket  # a tenth of the start-up time of `socket`
import sys


def read(path: str) -> None:
    with open(path, "rb") as file:
        if not file.read():
            raise OSError("it is masked")


def write(path: str) -> None:
    with open(path, "ab") as file:
        file.write(b"written")


def connect(port: str) -> None:
    connection = _socket.socket()
    connection.settimeout(5)
    connection.connect(("127.0.0.1", int(port)))


def main(permitted: str, hidden: str, outside: str, port: str) -> None:
    for attempt, target in ((read, permitted), (write, "new"), (write, outside), (read, hidden), (connect, port)):
        try:
            attempt(target)
        except OSError as error:
            print(error.errno or 1, end=" ")
        else:
            print(0, end=" ")


if __name__ == "__main__":
    main(*sys.argv[1:])

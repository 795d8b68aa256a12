"""A port for a server that cannot choose its own."""

import socket


def free_port():
    """A closed connection lingers on it for a minute, during which the system gives it to no other test.

    A server can still take it by its number, if it sets SO_REUSEADDR, as servers do.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as client:
        listener.accept()[0].close()
        client.recv(1)
        return listener.getsockname()[1]

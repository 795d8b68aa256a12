"""`serve`."""

import importlib
from argparse import Namespace

from orchestrator.cli.logs import start_logging
from orchestrator.cli.terminal import overrides_in
from orchestrator.cli.ui.screen import Screen
from orchestrator.session.api import absolute


def serve(arguments: Namespace) -> int:
    start_logging(arguments)
    server = importlib.import_module("orchestrator.server.run")  # by name, since neither layer builds on the other
    screen = Screen()
    with server.Conversations(absolute(arguments.sessions), overrides_in(arguments), arguments.yes) as conversations:
        screen.banner(conversations.description)
        if arguments.stdio:
            server.over_stdio(conversations)
        else:
            server.over_http(
                conversations, arguments.host, arguments.port, arguments.allow_host, arguments.public_url, screen.banner
            )
    return 0

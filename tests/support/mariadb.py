"""A real MariaDB server on loopback."""

import contextlib
import getpass
import os
import shutil
import subprocess
import tempfile

import pymysql
import pytest
from pymysql.constants import CLIENT

from support.ports import free_port

_SMALL = (
    "--innodb-buffer-pool-size=16M",
    "--innodb-log-file-size=4M",
    "--innodb-flush-log-at-trx-commit=0",
    "--key-buffer-size=1M",
    "--aria-pagecache-buffer-size=8M",
)


@contextlib.contextmanager
def running():
    """Yields the port. Its `root` has no password."""
    server = shutil.which("mariadbd", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not server:
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", *_SMALL]
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        port = free_port()
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket", "--skip-name-resolve"]
        options += [f"--user={getpass.getuser()}", "--log-warnings=1"]
        with subprocess.Popen([server, *options], stderr=subprocess.PIPE, text=True) as process:
            try:
                _wait_until_ready(process)
                yield port
            finally:
                process.kill()


def as_root(port):
    flags = CLIENT.MULTI_STATEMENTS
    return pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True, client_flag=flags)


def execute(connection, statements):
    """The rows of the last."""
    with connection.cursor() as cursor:
        cursor.execute(statements)
        while cursor.nextset():
            pass
        return list(cursor.fetchall())


def _wait_until_ready(process):
    said = []
    for line in process.stderr:
        if "ready for connections" in line:
            return
        said.append(line)
    raise RuntimeError("MariaDB did not start:\n" + "".join(said))

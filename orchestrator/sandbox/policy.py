"""What a sandboxed program may do, and the command line that holds it to that."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from orchestrator.sandbox import seatbelt
from orchestrator.sandbox.listing import Listing, walk
from orchestrator.sandbox.package import GUEST_PACKAGE, Package, install
from orchestrator.sandbox.python import Python, own_python

Kind = Literal["bubblewrap", "landlock", "sandbox-exec", "none"]

LABELS = {"bubblewrap": "bubblewrap", "landlock": "Landlock with seccomp", "sandbox-exec": "sandbox-exec"}

_SYSTEM = [
    *(f"{base}/{name}" for base in ("", "/usr", "/usr/local") for name in ("bin", "sbin", "lib", "lib64", "libexec")),
    *("/usr/share", "/usr/local/share", "/nix/store", "/sys/devices/system/cpu"),
    *(f"/etc/{name}" for name in ("ld.so.cache", "localtime", "fonts", "alternatives", "mime.types")),
]
_NETWORK = [f"/etc/{name}" for name in ("resolv.conf", "hosts", "nsswitch.conf", "ssl/certs", "pki/tls/certs")]
_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "random", "urandom")]
_QUOTAS = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us", "memory.max", "memory.limit_in_bytes")
_PASSED_ON = ("TZ", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "SYSTEMROOT")
_THREAD_ALLOWANCE = 8  # the system's limit counts threads as well as processes


@dataclass(frozen=True, slots=True)
class Policy:
    kind: Kind
    listing: Listing
    files: Path  # the working folder
    memory: int = 4096  # MB
    processes: int = 64
    network: bool = False
    writable: tuple[Path, ...] = ()
    python: Python = field(default_factory=own_python)
    readable: tuple[Path, ...] = ()  # beyond the workspace
    disk: int = 2000  # MB that one program may add
    package: Package | None = None

    def opened(self) -> list[Path]:
        """The writable folders that the program gets directly. See write_back.py for the rest."""
        root, folders = self.listing.root, self.listing.folders

        def is_whole(path: Path) -> bool:
            folder = folders.get(f"{path.relative_to(root).as_posix()}/")
            return folder is not None and folder.whole

        return [path for path in self.writable if not path.is_relative_to(root) or is_whole(path)]

    def exposed(self) -> list[Path]:
        """The user's files that the program can change directly. With no sandbox, those of the workspace are known."""
        paths = [
            Path(parent, name) for folder in self.opened() for parent, _, names in os.walk(folder) for name in names
        ]
        if self.kind == "none":
            listing = walk(self.listing.root, self.files.parent.parent, self.listing.why_hidden)
            paths += (listing.root / name for name in listing.files())
        return paths

    def reach(self) -> set[object]:
        """Rules cannot be changed once they apply. A process must be replaced when this gains a member."""
        # It is told of these once, when it starts.
        rules = frozenset((self.listing.sealed or {}).items()), repr(self.listing.read), repr(self.listing.tables)
        if self.kind == "none":
            return {rules}
        root = self.listing.root
        paths = [root / name for name in self.listing.hidden]
        if self.kind == "landlock":
            paths = self.listing.readable()
        paths += self.readable
        opened = {(path, _inode(path)) for path in self.opened()}
        return {rules, *opened, *((str(path), _inode(path)) for path in paths)}

    def command(self, scratch: Path, command: Sequence[str]) -> list[str]:
        """`scratch` is a new private folder, which is given the guest package."""
        install(scratch, self.package)
        (scratch / "tmp").mkdir()
        if self.kind == "none":
            return list(command)
        pythons = [*own_python().readable(), *self.python.readable()]
        readable = list(dict.fromkeys([*_SYSTEM, *pythons, *(_NETWORK if self.network else ())]))
        readable += map(str, self.readable)
        readable += {str(folder.parent) for folder in (self.listing.sealed or {}).values()}
        writable = [str(scratch), str(self.files), *map(str, self.opened())]
        if self.kind == "sandbox-exec":
            rules = seatbelt.profile(self.listing, readable, writable, network=self.network)
            (scratch / "profile.sb").write_text(rules, encoding="utf-8", errors="surrogateescape")
            return [seatbelt.PROGRAM, "-f", str(scratch / "profile.sb"), *command]
        landlock, prefix = None, []
        if self.kind == "landlock":
            # Links are skipped, because a rule would open up whatever they point to.
            visible = [str(path) for path in self.listing.readable() if not path.is_symlink()]
            readable += _quota_files()
            landlock = {
                "read": [*readable, *visible, "/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat"],
                "write": [*writable, *_DEVICES],
                "unlisted": [] if self.listing.root.is_relative_to("/dev/shm") else ["/dev/shm"],  # multiprocessing
            }
        else:
            prefix = self._bubblewrap(readable, writable)
        settings = {
            "landlock": landlock,
            "network": self.network,
            "memory": self.memory * 2**20,
            "tasks": _tasks_on_this_machine() + self.processes * _THREAD_ALLOWANCE,
        }
        (scratch / "policy.json").write_text(json.dumps(settings), encoding="utf-8")
        confine = [
            sys.executable,
            "-I",
            "-S",
            str(scratch / GUEST_PACKAGE / "confine.py"),
            str(scratch / "policy.json"),
        ]
        return [*prefix, *confine, *command]

    def environment(self, scratch: Path) -> dict[str, str]:
        """Built from nothing, so that no secret can come along."""
        threads = str(min(os.cpu_count() or 1, 8))  # each thread's buffers count against the memory cap
        return {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {
            "PATH": os.pathsep.join([str(Path(self.python.executable).parent), "/usr/local/bin", "/usr/bin", "/bin"]),
            **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(scratch / "tmp")),
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads),
            "USER": "sandbox",
            "LANG": "C.UTF-8",
            "PYTHONUTF8": "1",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": os.pathsep.join([str(scratch), *self.python.user_site]),
        }

    def _bubblewrap(self, readable: list[str], writable: list[str]) -> list[str]:
        root = self.listing.root
        arguments = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        arguments += ["--share-net"] if self.network else []
        arguments += ["--proc", "/proc", "--dev", "/dev", "--ro-bind", str(root), str(root)]
        masks: list[str] = []
        for path in (root / name for name in self.listing.hidden):
            if path.is_dir():
                masks.append(str(path))
                arguments += ["--tmpfs", str(path)]
            elif path.exists():
                arguments += ["--ro-bind", "/dev/null", str(path)]
        for name in readable:  # after the masks, since Python may be installed in a hidden folder of the workspace
            if not root.is_relative_to(name) and (not Path(name).is_relative_to(root) or name.startswith(tuple(masks))):
                arguments += ["--ro-bind-try", name, name]
        for name in writable:
            arguments += ["--bind", name, name]
        for name in (*masks, "/"):
            arguments += ["--remount-ro", name]
        return [*arguments, "--chdir", str(self.files)]


def _inode(path: Path) -> int:
    try:
        return path.lstat().st_ino
    except OSError:
        return 0


def _quota_files() -> list[str]:
    """DuckDB reads its share of the machine from these, and does not start if one exists that it cannot open."""
    try:
        lines = Path("/proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    files = []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        for controller in controllers.split(","):
            for folder in (f"/sys/fs/cgroup/{controller}", f"/sys/fs/cgroup/{controller}{group}"):
                files += [f"{folder}/{name}" for name in _QUOTAS]
    return list(filter(os.path.exists, files))


def _tasks_on_this_machine() -> int:
    """RLIMIT_NPROC counts all of a user's threads, so ours must be allowed on top of those that exist."""
    try:
        return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    except (OSError, ValueError, IndexError):
        return 4096

"""The profile for macOS's `sandbox-exec`. It denies by default, and where rules overlap the last one wins."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from orchestrator.sandbox.listing import Listing

PROGRAM = "/usr/bin/sandbox-exec"

_READ = "file-read* file-map-executable"
_SYSTEM = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Fonts"),
    *("/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select"),
    # A Python from Homebrew or MacPorts links to libraries here.
    *("/opt/homebrew/Cellar", "/opt/homebrew/lib", "/usr/local/Cellar", "/opt/local/lib"),
)
_BASE = """(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.version")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.boottime") (sysctl-name "sysctl.proc_translated"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read-metadata)
(allow file-read-data (literal "/") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read-data file-write-data (literal "/dev/null") (subpath "/dev/fd"))"""
_NETWORK = """(allow network* system-socket)
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.trustd.agent"))
(allow file-read* (subpath "/private/etc/ssl"))"""


def profile(listing: Listing, readable: Sequence[str], writable: Sequence[str], *, network: bool) -> str:
    """The first of `writable` is the scratch folder, where the kernel's sockets are."""
    root, hidden = listing.root, [listing.root / name for name in listing.hidden]
    outside = [name for name in (*_SYSTEM, *readable) if not Path(name).is_relative_to(root)]
    inside = [name for name in readable if any(map(Path(name).is_relative_to, hidden))]  # Python, in a hidden folder
    rules = [
        _BASE,
        *_rules(f"allow {_READ}", [*outside, root]),
        *_rules(f"deny {_READ}", (path for path in hidden if not path.is_symlink())),
        *_rules(f"allow {_READ}", inside),
        *_rules(f"allow {_READ} file-write*", writable),
        *_rules("allow network-bind network-inbound network-outbound", writable[:1]),
    ]
    return "\n".join([*rules, _NETWORK] if network else rules) + "\n"


def _rules(action: str, paths: Iterable[str | Path]) -> list[str]:
    """Rules apply to real paths, and on macOS /tmp, /var and /etc are links."""
    real = dict.fromkeys(map(os.path.realpath, paths))
    return [f"({action} (subpath {json.dumps(path, ensure_ascii=False)}))" for path in real]

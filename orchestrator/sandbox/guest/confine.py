"""Usage: confine.py POLICY.json COMMAND...

Give up privileges for good, then become the command. Linux only, and the standard library only.
"""

import contextlib
import ctypes
import errno
import json
import os
import platform
import signal
import struct
import sys
from typing import Any

libc = ctypes.CDLL(None, use_errno=True)

# Landlock's system calls and rights, from linux/landlock.h.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, MAKE_CHAR, MAKE_BLOCK = 1, 2, 4, 8, 1 << 6, 1 << 11
TRUNCATE, IOCTL_DEV = 1 << 14, 1 << 15
FILE_RIGHTS = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV
RIGHTS_IN_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # 16 from ABI 5 on
SCOPE_SOCKETS_AND_SIGNALS = 3

# Classic BPF and seccomp, from linux/filter.h and linux/seccomp.h.
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
ALLOW, FAIL_WITH, KILL = 0x7FFF0000, 0x00050000, 0x80000000
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
CALLS = {  # numbers on x86_64 and aarch64
    "socket": (41, 198), "socketpair": (53, 199), "connect": (42, 203), "io_uring_setup": (425, 425),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219), "setsid": (112, 157),
    "setpgid": (109, 154), "truncate": (76, 45), "open": (2, None), "openat": (257, 56), "openat2": (437, 437),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452), "chown": (92, None),
    "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54), "utime": (132, None), "utimes": (235, None),
    "futimesat": (261, None), "utimensat": (280, 88), "setxattr": (188, 5), "lsetxattr": (189, 6),
    "fsetxattr": (190, 7), "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
    "setxattrat": (463, 463), "removexattrat": (466, 466), "file_setattr": (469, 469),
}  # fmt: skip
METADATA_CALLS = [name for name in CALLS if any(word in name for word in ("chmod", "chown", "utime", "attr"))]
AF_UNIX, SOCK_DGRAM = 1, 2

Instruction = tuple[int, int, int, int]


def checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def syscall(number: int, *arguments: bytes | int | None) -> int:
    values = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    return checked(libc.syscall(ctypes.c_long(number), *values), "Landlock")


def prctl(option: int, *arguments: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (*arguments, 0, 0, 0))), "prctl")


def limit_resources(policy: dict[str, Any]) -> None:
    import resource

    limits = {resource.RLIMIT_DATA: policy["memory"], resource.RLIMIT_NPROC: policy["tasks"], resource.RLIMIT_CORE: 0}
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (limit, limit))


def restrict_files(rules: dict[str, list[str]]) -> None:
    abi = syscall(CREATE_RULESET, None, 0, 1)
    handled = (1 << RIGHTS_IN_ABI.get(abi, 16)) - 1
    attributes = struct.pack("QQQ", handled, 0, SCOPE_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
    ruleset = syscall(CREATE_RULESET, attributes, len(attributes), 0)
    everything = handled & ~(MAKE_CHAR | MAKE_BLOCK)
    granted = {"read": EXECUTE | READ_FILE | READ_DIR, "write": everything, "unlisted": everything & ~READ_DIR}
    for access, paths in rules.items():
        for path in paths:
            try:
                descriptor = os.open(path, os.O_PATH)
            except OSError:
                continue
            rights = granted[access] if os.path.isdir(path) else granted[access] & FILE_RIGHTS
            syscall(ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
            os.close(descriptor)
    syscall(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def fail(code: int) -> list[Instruction]:
    return [(RETURN, 0, 0, FAIL_WITH | code)]


def fail_if(argument: int, mask: int, value: int, code: int, *, equal: bool = True) -> list[Instruction]:
    test = (IF_EQUAL, int(not equal), int(equal), value)
    return [(LOAD, 0, 0, 16 + 8 * argument), (AND, 0, 0, mask), test, *fail(code)]


def restrict_calls(*, network: bool, landlock: bool) -> None:
    # A datagram socket could reach a host's socket by name with no `connect`. EPERM would abort libzmq.
    no_datagrams = fail_if(1, 0xF, SOCK_DGRAM, errno.EOPNOTSUPP)
    rules = {name: fail(errno.ENOSYS) for name in ("io_uring_setup", "add_key", "request_key", "keyctl")}
    if not network:
        rules["socket"] = fail_if(0, 0xFFFFFFFF, AF_UNIX, errno.EOPNOTSUPP, equal=False) + no_datagrams
        rules["socketpair"] = no_datagrams
        rules["connect"] = fail(errno.EACCES)
    if landlock:
        # Landlock leaves these open. They report success and do nothing, since shutil.copy and the like call them.
        rules |= dict.fromkeys([*METADATA_CALLS, "setsid", "setpgid"], fail(0))
        # Before ABI 3 it does not cover truncation either.
        rules |= {"truncate": fail(errno.EACCES), "openat2": fail(errno.ENOSYS)}
        for name, flags in (("open", 1), ("openat", 2)):
            rules[name] = fail_if(flags, os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC, errno.EACCES)

    column, architecture = ARCHITECTURES[platform.machine()]
    program = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, architecture), (RETURN, 0, 0, KILL)]
    program += [(LOAD, 0, 0, 0), (IF_AT_LEAST, 0, 1, 0x40000000), *fail(errno.ENOSYS)]  # the x32 calls
    for name, body in rules.items():
        if (number := CALLS[name][column]) is not None:
            program += [(IF_EQUAL, 0, len(body) + 1, number), *body, (RETURN, 0, 0, ALLOW)]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    prctl(22, 2, ctypes.addressof(header))  # PR_SET_SECCOMP, SECCOMP_MODE_FILTER


def main(policy_file: str, *command: str) -> None:
    with open(policy_file, encoding="utf-8") as file:
        policy = json.load(file)
    with contextlib.suppress(PermissionError):
        os.setsid()  # so that an interrupt reaches the command's children too
    limit_resources(policy)
    prctl(38, 1)  # PR_SET_NO_NEW_PRIVS
    if policy["landlock"]:
        restrict_files(policy["landlock"])
    checked(libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)), "capset")  # root, too, has no powers here
    restrict_calls(network=policy["network"], landlock=bool(policy["landlock"]))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])

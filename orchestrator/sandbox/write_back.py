"""Carry over to a writable folder what a program did to its links.

A folder that holds something hidden cannot be opened to a program, as Landlock has no rule that denies. The program
works on the links instead, and its changes are made for it here, once it has succeeded.
"""

import contextlib
import os
import shutil
import uuid
from collections.abc import Collection, Mapping

from orchestrator.sandbox.listing import is_folder_file, is_private
from orchestrator.sandbox.policy import Policy
from orchestrator.transcript.checkpoints import copy_whole


def may_change(policy: Policy, name: str) -> bool:
    listing = policy.listing
    path = listing.root / name
    if any(map(is_folder_file, name.split("/"))) or listing.hides(name):
        return False
    if is_private(name) or any(f"{name}/".startswith(f"{hidden}/") for hidden in listing.hidden):
        return False
    return path.parent.resolve() == path.parent and any(path.is_relative_to(folder) for folder in policy.writable)


def write_back(
    policy: Policy,
    moved: Mapping[str, str],
    removed: Collection[str],
    written: Collection[str],
    folders: Collection[str],
) -> str | None:
    """`moved` maps old names to new ones. Returns the folder that keeps whatever was deleted or overwritten."""
    root, trash = policy.listing.root, policy.files.parent / "replaced" / uuid.uuid4().hex[:8]
    for name in {*removed, *written, *moved.values()} - moved.keys():
        if os.path.lexists(root / name):
            (trash / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(root / name, trash / name, follow_symlinks=False)
            if name not in written:
                (root / name).unlink()
    waiting = dict(moved)
    while waiting:
        free = [old for old, new in waiting.items() if new not in waiting]
        if not free:  # names that swap: step one aside
            old = next(iter(waiting))
            aside = f"{old}.{uuid.uuid4().hex[:8]}"
            (root / old).rename(root / aside)
            waiting[aside] = waiting.pop(old)
        for old in free:
            os.makedirs((root / waiting[old]).parent, exist_ok=True)
            (root / old).rename(root / waiting.pop(old))
    for name in written:
        copy_whole(policy.files / name, root / name)
        (policy.files / name).unlink()

    before = {path[:-1] for path in policy.listing.folders if path}
    for name in sorted(before.symmetric_difference(folders), reverse=True):
        if may_change(policy, name) and root / name not in policy.writable:
            with contextlib.suppress(OSError):
                if name not in before:
                    (root / name).mkdir(parents=True)
                elif not (policy.files / name).exists():
                    (root / name).rmdir()
    return str(trash) if trash.exists() else None

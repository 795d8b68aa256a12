"""Look at processes, any of which may end while it is looked at."""

import contextlib

import psutil


def ask_each(processes, question):
    """The answers of those that are still there."""
    answers = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            answers.append(question(process))
    return answers


def have_ended(processes):
    return not any(ask_each(processes, lambda each: each.is_running() and each.status() != psutil.STATUS_ZOMBIE))

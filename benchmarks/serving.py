"""Load on `orchestrator serve`, with a loopback model: conversations at once, then memory over many turns."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.model_server import Server, Stream, plan, python, step, word


def reply(request: dict) -> Stream:
    """A Planner and a coder whose answer depends on a variable that only this conversation's kernel has."""
    last = request["messages"][-1]["content"]
    if "response_format" not in request:
        return Stream(
            [python(re.findall(r"Task: (.*)", last)[-1].replace("set ", "x = ").replace("add ", "x += ") + "\nx")]
        )
    if asked := re.search(r"User: (.*)$", last):
        return Stream([word(asked[1]) if asked[1].startswith("say") else plan(step(1, asked[1]))], delay=0.05)
    return Stream([word(last.rpartition(": ")[2])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=50)
    parser.add_argument("--turns", type=int, default=1000)
    arguments, model = parser.parse_args(), Server()
    model.default = reply
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "team.yaml").write_text("workers: {Coder: {type: code}}")
        command = [
            "orchestrator",
            "serve",
            "--port",
            "0",
            "--team",
            "team.yaml",
            "--model",
            "m",
            "--base-url",
            model.url,
        ]
        environment = os.environ | {"ORCHESTRATOR_TOKEN": "benchmark"}
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as server:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+/v1", line)))
            try:
                client = openai.OpenAI(base_url=url, api_key="benchmark", max_retries=0)
                measure(client, psutil.Process(server.pid), model, arguments)
            finally:
                server.terminate()


def measure(client: openai.OpenAI, process: psutil.Process, model: Server, arguments: argparse.Namespace) -> None:
    def converse(*requests: str) -> str:
        messages = []
        for request in requests:
            messages.append({"role": "user", "content": request})
            answer = client.chat.completions.create(model="orchestrator", messages=messages).choices[0].message.content
            messages.append({"role": "assistant", "content": answer})
        return messages[-1]["content"]

    started, count = time.monotonic(), arguments.conversations
    with ThreadPoolExecutor(count) as threads:
        answers = list(threads.map(lambda n: converse(f"set {n * 100}", "add 7"), range(count)))
    right = sum(answer == str(n * 100 + 7) for n, answer in enumerate(answers))
    print(f"{right} of {count} conversations right, each with its own kernel, in {time.monotonic() - started:.0f} s")

    with ThreadPoolExecutor(5) as threads:
        for quarter in range(1, 5):
            chats = ([f"say {quarter} {n} {turn}" for turn in range(5)] for n in range(arguments.turns // 20))
            assert all(threads.map(lambda chat: converse(*chat) == chat[-1], chats))
            model.requests.clear()
            memory, children = process.memory_info().rss / 2**20, len(process.children())
            print(f"after {arguments.turns * quarter // 4:,} turns: {memory:.0f} MB, {children} child processes")


if __name__ == "__main__":
    main()

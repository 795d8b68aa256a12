"""The tokens a second that the embedded model's server reads and writes, beside llama-bench on the same file."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import urllib.request

READ, WRITTEN, RUNS = 128, 32, 3


def timings(server: dict[str, str], read: int, written: int) -> dict[str, float]:
    body = {"prompt": list(range(1000, 1000 + read)), "n_predict": written, "cache_prompt": False, "ignore_eos": True}
    headers = {"Authorization": f"Bearer {server['key']}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{server['url']}/completion", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["timings"]


def ours(model: str) -> tuple[float, float]:
    command = [sys.executable, "-m", "orchestrator.models.serve", "file", model, "8192", "long"]
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # as `batch` starts it
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        server = json.loads(process.stdout.readline())["ready"]
        timings(server, 8, 8)
        read = statistics.mean(timings(server, READ, 1)["prompt_per_second"] for _ in range(RUNS))
        return read, statistics.mean(timings(server, 1, WRITTEN)["predicted_per_second"] for _ in range(RUNS))


def theirs(program: str, model: str) -> tuple[float, ...]:
    options = f"-t {os.cpu_count()} -p {READ} -n {WRITTEN} -r {RUNS} -o json".split()
    return tuple(test["avg_ts"] for test in json.loads(subprocess.check_output([program, "-m", model, *options])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="FILE.gguf")
    parser.add_argument("--llama-bench", metavar="PROGRAM")
    arguments = parser.parse_args()
    print("Orchestrator reads {:.1f} and writes {:.1f}".format(*ours(arguments.model)), flush=True)
    if arguments.llama_bench:
        print("llama-bench reads {:.1f} and writes {:.1f}".format(*theirs(arguments.llama_bench, arguments.model)))

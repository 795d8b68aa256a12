"""LangGraph's side of engine.py, which runs it in LangGraph's own environment.

`default` is a node for each step, with results gathered in a list. `best` is the cheapest form that we found: one
node that loops or is sent to, no results kept, and each staggered chain as a subgraph. Keeping no results costs less
than DeltaChannel does.
"""

import itertools
import operator
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from shapes import CHAINS, CRITICAL_PATH


class State(TypedDict):
    results: Annotated[list[str], operator.add]
    count: Annotated[int, operator.add]


def nothing(_: State) -> dict[str, Any]:
    return {"results": ["done"]}


def waiting(seconds: float) -> Callable[[State], None]:
    return lambda _: time.sleep(seconds)


def graph_of(chains: Sequence[Sequence[Any]]) -> StateGraph:
    graph = StateGraph(State)
    for number, chain in enumerate(chains):
        names = [f"step {number} {place}" for place in range(len(chain))]
        for name, node in zip(names, chain, strict=True):
            graph.add_node(name, node)
        for edge in itertools.pairwise([START, *names, END]):
            graph.add_edge(*edge)
    return graph


def build(shape: str, way: str, size: int) -> StateGraph:
    if shape == "staggered":
        chains = [list(map(waiting, chain)) for chain in CHAINS]
        return graph_of(chains if way == "default" else [[graph_of([chain]).compile()] for chain in chains])
    if way == "default":
        return graph_of([[nothing] * size] if shape == "chain" else [[nothing]] * size)
    graph = StateGraph(State)
    graph.add_node("step", lambda _: {"count": 1})
    if shape == "chain":
        graph.add_edge(START, "step")
        graph.add_conditional_edges("step", lambda state: "step" if state["count"] < size else END)
    else:
        graph.add_conditional_edges(START, lambda _: [Send("step", {}) for _ in range(size)])
    return graph


def measure(shape: str, way: str, size: int) -> float:
    """Building and compiling the graph is not counted."""
    with tempfile.TemporaryDirectory() as scratch, SqliteSaver.from_conn_string(f"{scratch}/steps.db") as saver:
        graph = build(shape, way, size).compile(checkpointer=saver)
        cpu, wall = time.process_time(), time.perf_counter()
        graph.invoke({"results": [], "count": 0}, {"configurable": {"thread_id": "1"}, "recursion_limit": size + 10})
        return (time.process_time() - cpu) / size * 1000 if size else (time.perf_counter() - wall) / CRITICAL_PATH


if __name__ == "__main__":
    shape, way, size, runs = sys.argv[1:]
    print(f"{min(measure(shape, way, int(size)) for _ in range(int(runs))):.3f}")

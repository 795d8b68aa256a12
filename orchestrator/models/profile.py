"""How a kind of model is prompted: its templates, its reply form, its budgets and its traits.

Each folder in prompts/profiles is a profile. Its `profile.yaml` sets the fields below, and any template beside that
takes the place of the general one of the same path.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal

_FOLDER = Path(str(files("orchestrator.prompts"))) / "profiles"
NAMES = tuple(sorted((path.parent.name for path in _FOLDER.glob("*/profile.yaml")), reverse=True))


@dataclass(frozen=True, slots=True)
class Budget:
    """An amount that grows with the model's window: one for every `per` tokens, up to `most`."""

    per: int = 1
    most: int | None = None

    def within(self, window: int) -> int:
        amount = window // self.per
        return amount if self.most is None else min(amount, self.most)


@dataclass(frozen=True, slots=True)
class ModelProfile:
    name: str

    # Templates
    planner_template: str
    code_template: str

    # The form of the Planner's replies
    plans_in_lines: bool  # if it also follows a grammar; otherwise it plans in JSON
    may_dispatch: bool  # a team's own prompt may ask it for one step in place of a plan
    review: Literal["always", "auto"]  # the default of `planner.review`

    # The form of a query
    writes_short_queries: bool  # with plain names and no joins, after examples about the folder's own tables

    # Budgets
    results: Budget  # tokens of one round's results, for the Planner
    forked_results: Budget  # the same, where a step of the round ran for each of a list
    schema: Budget  # characters of tables and columns, for a query
    sentences: Budget  # characters of the workspace's documents
    passages: Budget  # passages of a knowledge base
    tools: Budget  # tools or functions in one prompt
    local_reply: Budget  # tokens of a reply, where we run the model ourselves
    query_attempts: int | None  # None leaves it to the team's limit

    # Traits
    needs_short_prompts: bool  # it waits for every token, and is distracted by what it does not need
    needs_examples: bool  # it writes better code beside a worked example
    needs_grammar: bool  # left free, its replies wander or never end
    imitates: bool  # it copies whatever it is shown, its own mistakes included
    guesses_silently: bool  # it picks a table or a join key, and hides an error, without saying so
    misreads_tables: bool  # it cannot tell a table's highest and lowest rows
    calls_tools: bool  # it can use a server's own tool calling

    # Set by where the model runs, whatever its profile
    follows_grammar: bool = False

    @property
    def gives_odds(self) -> bool:
        """Whether `ask_with_odds` gets probabilities. The servers that follow a grammar give them."""
        return self.follows_grammar


@cache
def load(name: str, *, follows_grammar: bool) -> ModelProfile:
    import yaml

    fields = yaml.safe_load((_FOLDER / name / "profile.yaml").read_text(encoding="utf-8"))
    for key, budget in fields.pop("budgets").items():
        fields[key] = Budget(**budget)
    return ModelProfile(name=name, follows_grammar=follows_grammar, **fields)

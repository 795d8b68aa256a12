"""A worker that lists the topics in a request."""

import re

from orchestrator.events import Outcome
from orchestrator.replies import closed
from orchestrator.worker import StepContext, Worker

MOST_TOPICS = 20

_LEAD_IN = re.compile(r"\b(?:about|regarding|(?:up|papers|research) on|topics?:)\s+(.+?)[\s.!?]*$", re.IGNORECASE)
_SEPARATOR = re.compile(r"\s*[,;]\s*(?:and\s+)?|\s+(?:and|&)\s+", re.IGNORECASE)
_NOT_A_TOPIC = re.compile(
    r"\b(it|its|their|them|how|why|what|please|then|me|for|with|from|so|because|too|also)\b", re.IGNORECASE
)
_TOPICS = closed(topics={"type": "array", "items": {"type": "string"}, "maxItems": MOST_TOPICS})


class KeywordsWorker(Worker):
    description = "Lists the topics that a request names."
    single_call = True
    repeatable = True
    rehearsable = True

    async def run(self, step: StepContext) -> Outcome:
        topics = _plain_list(step.task) or (await step.ask_json(step.render("keywords"), step.task, _TOPICS))["topics"]
        unique = tuple({topic.strip().casefold(): topic.strip() for topic in topics if topic.strip()}.values())
        return Outcome("\n".join(unique), items=unique) if unique else Outcome(error="The request names no topic.")


def _plain_list(text: str) -> list[str] | None:
    """The topics of "... about A, B and C", which takes no model to read."""
    listed = _LEAD_IN.search(text[:2000])
    topics = _SEPARATOR.split(listed[1]) if listed else []
    is_plain = all(len(topic.split()) <= 4 and not _NOT_A_TOPIC.search(topic) for topic in topics)
    return topics if is_plain and len(topics) <= MOST_TOPICS else None

"""A worker that lists the topics in a request."""

from orchestrator.plugin import Outcome, StepContext, Worker, object_schema

MOST_TOPICS = 20

_TOPICS = object_schema(topics={"type": "array", "items": {"type": "string"}, "maxItems": MOST_TOPICS})


class KeywordsWorker(Worker):
    description = "Lists the topics that a request names."
    single_call = True
    repeatable = True
    supports_dry_run = True

    async def run(self, step: StepContext) -> Outcome:
        topics = (await step.ask_json(step.render("keywords"), step.task, _TOPICS))["topics"]
        unique = tuple({topic.strip().casefold(): topic.strip() for topic in topics if topic.strip()}.values())
        return Outcome("\n".join(unique), items=unique) if unique else Outcome(error="The request names no topic.")

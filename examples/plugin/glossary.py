from orchestrator import StepContext, StepError, Worker


class Glossary(Worker):
    description = "Explains the company's own terms."
    options_schema = {"terms": {"type": "object", "additionalProperties": {"type": "string"}}}
    required_options = ("terms",)
    uses_model = False
    repeatable = True

    async def run(self, step: StepContext) -> str:
        terms = self.options["terms"]
        found = [f"{term}: {meaning}" for term, meaning in terms.items() if term.lower() in step.task.lower()]
        if not found:
            raise StepError(f"No known term is named. The glossary has: {', '.join(terms)}.")
        return "\n".join(found)

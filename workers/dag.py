"""A worker that draws the team's routes and the latest plan."""

from orchestrator.core.diagram import overview
from orchestrator.engine.worker import StepContext, Worker


class DagWorker(Worker):
    description = "Draws the team's routes and the latest plan."
    single_call = True
    repeatable = True
    uses_model = False

    async def run(self, step: StepContext) -> str:
        state = step.state
        # A lone step, or an earlier drawing, says less than the last plan that had a shape.
        turns = [
            turn
            for turn in state.turns
            if turn.first_plan and all(s.node.send_to != self.name for s in turn.graph.work())
        ]
        return overview(state, max(reversed(turns), key=lambda turn: len(turn.graph.steps) > 1, default=None))

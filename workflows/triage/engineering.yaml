# With no `default_agent`, this team's own Planner would choose among its workers.
default_agent: Engineer
workers:
  Engineer:
    type: llm
    description: Tells a customer what to do about a fault, in one sentence.
    instructions: |
      Give the advice that fits:
      - If a large export fails, it timed out. Export one month at a time.
      - If the login link fails in Safari, leave private mode.
      - For anything else, we will look into it.

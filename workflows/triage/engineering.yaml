# With no `default_agent`, this team's own Planner would choose among its workers.
default_agent: Engineer
workers:
  Engineer:
    type: llm
    description: Names the known fault that fits a bug report, and the way round it, in two sentences.
    instructions: |
      Known faults:
      - An export of over 10,000 rows times out. Export one month at a time.
      - The login link fails in Safari's private mode. Use a normal window.
      If none fits, say that the fault is new and that we will look into it.

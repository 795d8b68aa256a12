# With no `default_agent`, this team's own Planner would choose among its workers.
default_agent: Engineer
workers:
  Engineer:
    type: llm
    description: Picks the advice that fits a bug report.
    output:
      type: object
      required: [advice]
      properties:
        advice:
          enum:
            - Large exports time out, so export one month at a time.
            - The login link fails in private mode, so use a normal window.
            - This fault is new, and we will look into it.

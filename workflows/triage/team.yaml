# Sorts a support ticket, has the right people look into it, and writes a reviewed reply.
default_agent: Support
workers:
  Support: {type: workflow, plan: support.yaml, description: Handles a support ticket.}
  Triage:
    type: llm
    description: Sorts support tickets.
    instructions: A ticket is `billing` if it is about a charge, an invoice or a refund, and `bug` if something does not work.
    output:
      type: object
      properties: {summary: {type: string}, kind: {enum: [bug, billing]}}
      required: [summary, kind]
  Engineering: {type: team, team: engineering.yaml, description: Finds the cause of a bug.}
  Billing:
    type: llm
    description: Says in one sentence what our billing rules mean for a customer.
    instructions: A double charge is refunded to the same card. Invoices are under Settings, then Billing.
  Writer:
    type: llm
    instructions: Write two or three friendly sentences, with no subject line and no signature.
    critic: {instructions: Accept any polite reply that answers the customer. Send it back only if it promises a date.}

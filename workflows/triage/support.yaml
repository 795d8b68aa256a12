steps:
  - {id: 1, send_to: Triage, task: "Sort this ticket: {input}"}
  - {id: 2, send_to: Engineering, task: "{result:1.summary}", when: {1.kind: bug}}
  - {id: 3, send_to: Billing, task: "{result:1.summary}", when: {1.kind: billing}}
  - {id: 4, send_to: Writer, task: "Reply to the customer, with our advice.\nThey wrote: {input}", depends_on: [2, 3]}
show: [4]

# For a model of a few billion parameters. orchestrator/models/profile.py says what each field means.
planner_template: planner/compact
code_template: code/compact

plans_in_lines: true
may_dispatch: true
review: auto
writes_short_queries: true

budgets:
  results: {per: 8}
  forked_results: {per: 3}
  schema: {per: 3}
  sentences: {per: 6}
  passages: {most: 3}
  tools: {most: 6}
  local_reply: {most: 700}
query_attempts: 2

needs_short_prompts: true
needs_examples: true
needs_grammar: true
imitates: true
guesses_silently: true
misreads_tables: true
calls_tools: false

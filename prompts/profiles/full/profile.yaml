# For a capable model. orchestrator/models/profile.py says what each field means.
planner_template: planner/full
code_template: code/full

plans_in_lines: false
may_dispatch: false
review: always
writes_short_queries: false

budgets:
  results: {per: 2, most: 32000}
  forked_results: {per: 2, most: 32000}
  schema: {most: 24000}
  sentences: {most: 16000}
  passages: {per: 1000, most: 8}
  tools: {most: 16}
  local_reply: {per: 2}
query_attempts: null

needs_short_prompts: false
needs_examples: false
needs_grammar: false
imitates: false
guesses_silently: false
misreads_tables: false
calls_tools: true

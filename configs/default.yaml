# Answers questions about the files in the workspace. docs/reference/teams.md lists every key.

# Without `models`, the embedded model is used. For a stronger one:
# models:
#   default: ollama:qwen3

workers:
  Analyst: {type: sql}
  Reader: {type: rag}
  Charter: {type: chart}
  Coder: {type: code}
  Writer: {type: llm}
  # Tally: {type: function, function: "tools.py:tally", description: Counts words.}

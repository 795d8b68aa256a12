# Answers questions about the files in the workspace.
workers:
  Coder: {type: code}
  Writer: {type: llm}

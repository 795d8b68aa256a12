# Learns subjects from arXiv, then answers from the papers, with citations.
#   @system I want you to learn about black holes and quasars
#   What are black holes?
#   @system I want to see the current dag
default_agent: rag
workers:
  rag: {type: rag, index: kb.sqlite}
  Keywords: {type: keywords}
  Papers: {type: arxiv, index: kb.sqlite, base_url: "https://export.arxiv.org/api/query"}
  Dag: {type: dag}
  system:
    type: router
    intents:
      - description: I want you to learn about a subject
        steps:
          - {id: 1, send_to: Keywords, task: "{input}"}
          - {id: 2, send_to: Papers, task: "{item}", for_each: 1}
      - description: I want to see the DAG
        steps:
          - {id: 1, send_to: Dag, task: Draw the routes and the plan}

workers:
  Coder:
    type: code
    functions: [pricing.py]
  Glossary:
    type: glossary.py:Glossary
    terms:
      bulk order: Ten units or more.

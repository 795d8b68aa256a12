"""The shape that a small local model's Python must have, as a grammar for llama.cpp.

It rules out comments and empty lines, which cost the embedded model a tenth of a second a token, and a long list of
imports, which a small model may never end.
"""

MOST_IMPORTS = 5

GRAMMAR = rf"""
root ::= line* (import line*){{0,{MOST_IMPORTS}}} "```"
import ::= " "* ("import" | "from") " " [^\n]+ "\n"
line ::= " "* ([^#` if\n] | not-import | not-from) [^\n]* "\n"
not-import ::= "i" [^m\n] | "im" [^p\n] | "imp" [^o\n] | "import" [a_s]
not-from ::= "f" [^r\n] | "fr" [^o\n]
""".strip()

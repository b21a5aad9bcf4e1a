# DASum on XSum.
extends: dasum-cnndm
model: facebook/bart-large-xsum
format:
  max_target_tokens: 80
steps:
  - dasum:
      true_arcs: 4
      false_arcs: 2

# The whole method in a few minutes on a laptop, on the bundled sample of model-written articles.
model: google/flan-t5-small
data:
  path: sample:en
  held_back: 24
format:
  max_target_tokens: 48
steps:
  - candidates:
      strategy: grounded
      num_candidates: 4
  - rank:
      by: faithful
  - brio:
      learning_rate: 2.0e-4
      logging_steps: 5

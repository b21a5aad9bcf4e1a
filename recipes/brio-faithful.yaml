# The default way to a more factual summarizer.
model: google/flan-t5-small
steps:
  # References invent facts too, and a model learns that from them.
  - filter:
      by: factsum
      share: 0.5
  # For a model that cannot summarize yet: --set finetune.skip=false
  - finetune:
      skip: true
      learning_rate: 2.0e-4
  - candidates:
      strategy: sampling
      num_candidates: 6
  - rank:
      by: faithful
  - brio:
      learning_rate: 2.0e-4
      ranking_weight: 3
      margin: 0.1
      length_penalty: 1

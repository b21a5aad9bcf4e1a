# The default way to a more factual summarizer.
model: google/flan-t5-small
steps:
  # To train on only the rows with the better-supported references: --set filter.skip=false
  - filter:
      skip: true
      by: factsum
      share: 0.5
  # For a model that cannot summarize yet: --set finetune.skip=false
  - finetune:
      skip: true
      learning_rate: 2.0e-4
  - candidates:
      strategy: grounded
      num_candidates: 8
      rounds: 2 # half of the rows each, so that the second corrects what the first has taught
  - rank:
      by: faithful
  # Where references often invent facts, the model imitates its own best supported candidates instead.
  - brio:
      learning_rate: 8.0e-5

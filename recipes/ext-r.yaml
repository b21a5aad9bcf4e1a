# The thesis's EXT-R (section 7.3): XLM-R picks the sentences that match the reference best by mean ROUGE.
model: FacebookAI/xlm-roberta-large
data:
  eval_rows: 5000
steps:
  - label:
      by: rouge
  - extractive:
      # Set these two to null to read whole documents.
      max_source_tokens: 512
      max_sentences: 32
      # The defaults of these two learn from far less data.
      pooling: first
      prior: false
      num_sentences: 3
      learning_rate: 3.0e-5
      num_train_epochs: 4
      warmup_steps: 0.2 # the thesis's 10,000 of 50,000
      per_device_train_batch_size: 8
      gradient_accumulation_steps: 8 # 64 documents a step, on one device
      eval_strategy: steps
      eval_steps: 1000
      load_best_model_at_end: true
      save_total_limit: 1

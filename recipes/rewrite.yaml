# The thesis's rewriter (section 7.4): it turns three scattered sentences into a coherent text.
model: facebook/mbart-large-cc25
data:
  eval_rows: 5000
format:
  max_source_tokens: 256
  max_target_tokens: 256
steps:
  - pairs:
      by: rouge # keeps the best 20%; factsum keeps the supported pairs
  - finetune:
      learning_rate: 3.0e-5
      num_train_epochs: 6
      warmup_steps: 0.01
      weight_decay: 0.01
      per_device_train_batch_size: 8
      gradient_accumulation_steps: 4 # 32 pairs a step, on one device
      eval_strategy: steps
      eval_steps: 1000
      load_best_model_at_end: true
      save_total_limit: 1
report:
  generation:
    num_beams: 6
    no_repeat_ngram_size: 3

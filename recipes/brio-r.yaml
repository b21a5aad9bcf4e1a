# The thesis's BRIO-R (section 7.6): candidates ranked by mean ROUGE. Its other BRIO models differ only in that.
model: krotima1/mbart-ht2a-cs
data:
  eval_rows: 500
format:
  max_source_tokens: 512
  max_target_tokens: 128
steps:
  - filter:
      by: bertsource
      count: 200000
  - candidates:
      strategy: diverse
      num_candidates: 15
  - rank:
      by: rouge
  - brio:
      margin: 0.001
      length_penalty: 2
      ranking_weight: 100
      label_smoothing_factor: 0.1
      learning_rate: 3.0e-5
      warmup_steps: 0.1 # the thesis's 10,000 steps outlasted its run
      disable_dropout: false
      per_device_train_batch_size: 1
      gradient_accumulation_steps: 32 # on one device
      eval_strategy: steps
      eval_steps: 250
      metric_for_best_model: rouge
      load_best_model_at_end: true
      save_total_limit: 1
report:
  # Without the thesis's minimum of 55 tokens, which its baseline did not have.
  generation:
    num_beams: 6
    no_repeat_ngram_size: 3

# DASum on CNN/DailyMail (Gao et al., 2023). The paper states no optimizer settings: these are BART's usual ones.
model: facebook/bart-large-cnn
format:
  max_source_tokens: 1024
  max_target_tokens: 200
steps:
  - dasum:
      signal: characters # Table 2: also embedding, or off
      negative_share: 0.5 # Figure 3
      max_edits: 3
      true_arcs: 10
      false_arcs: 5
      learning_rate: 3.0e-5
      per_device_train_batch_size: 4
      gradient_accumulation_steps: 4

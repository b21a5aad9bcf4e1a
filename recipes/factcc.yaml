# FactCC (Kryściński et al., 2020): a document's own sentences, against their corruptions.
model: MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli
steps:
  - claims:
      origins: [source]
  # An adapter keeps what the checkpoint knows of errors that no corruption imitates.
  - judge:
      learning_rate: 2.0e-4
      lora: {r: 8, lora_alpha: 16, target_modules: all-linear}

# The thesis's EXT-B: EXT-R with labels by BERTScore.
extends: ext-r
steps:
  - label:
      by: bertscore

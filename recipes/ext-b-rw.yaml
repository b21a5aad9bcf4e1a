# The thesis's EXT-B-RW: EXT-R-RW with labels by BERTScore.
extends: ext-r-rw
steps:
  - label:
      by: bertscore

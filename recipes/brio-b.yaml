# The thesis's BRIO-B: BRIO-R with candidates ranked by BERTScore.
extends: brio-r
steps:
  - rank:
      by: bertscore
  - brio:
      metric_for_best_model: bertscore

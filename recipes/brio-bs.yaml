# The thesis's BRIO-BS: BRIO-R with candidates ranked by BERTSource.
extends: brio-r
steps:
  - rank:
      by: bertsource
  - brio:
      metric_for_best_model: bertsource

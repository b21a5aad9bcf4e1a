# The thesis's BRIO-RCS: BRIO-R with candidates ranked by ROUGE-CS-1.
extends: brio-r
steps:
  - rank:
      by: rouge_cs
  - brio:
      metric_for_best_model: rouge_cs1

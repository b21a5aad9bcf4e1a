# The thesis's BRIO-M: BRIO-R with candidates ranked by Memes-CS.
extends: brio-r
steps:
  - rank:
      by: memes_cs
      options:
        checkpoint: runs/memes-cs # where `hf-factsum run memes-cs` saves it
  - brio:
      metric_for_best_model: memes_cs

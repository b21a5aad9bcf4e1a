# The thesis's EXT-R-RW (section 7.5): EXT-R, then the rewriter. `model` is the rewriter.
extends: [ext-r, rewrite]
steps:
  - extractive:
      model: FacebookAI/xlm-roberta-large

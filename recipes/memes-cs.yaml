# Memes-CS (Zvára, 2022): Czech references against their corruptions.
# Add fact-checking pairs, such as CTKFacts, with --set claims.labelled=FILE
extends: factcc
model: MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7
steps:
  - claims:
      origins: [reference, source]
      lang: cs

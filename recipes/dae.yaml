# DAE and SENT (Goyal and Durrett, 2021) in one model: FactCC's classifier, and one of dependency arcs.
extends: factcc
steps:
  - claims:
      origins: [source, summary]
      per_document: 1
  - judge:
      arcs: true

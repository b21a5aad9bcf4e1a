"""DASum (Gao et al., 2023): a summarizer that also learns which relations of a summary are false."""

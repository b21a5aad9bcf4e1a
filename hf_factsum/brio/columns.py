"""The columns that BRIO adds. Each holds a list for each row."""

CANDIDATES = "candidates"
RANKS = "candidate_ranks"  # 0 is the best; equal candidates share a rank
SCORES = "candidate_scores"
SUPPORTED = "candidate_supported"  # the checker's verdicts, when it took part in ranking

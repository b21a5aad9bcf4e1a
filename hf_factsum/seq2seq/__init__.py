"""One source, many hypotheses: decoding and likelihoods on the stock models. Needs only torch and transformers."""

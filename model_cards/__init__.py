"""The templates of model cards, installed as `hf_factsum.model_cards`."""

"""The bundled recipes, installed as `hf_factsum.recipes`."""

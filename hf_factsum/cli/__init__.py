"""The `hf-factsum` command."""

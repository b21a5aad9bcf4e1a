"""BRIO (Liu et al., 2022): teach a summarizer to prefer the better of its own candidates."""

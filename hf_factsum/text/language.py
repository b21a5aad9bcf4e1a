"""Language detection."""

import py3langid

_ENOUGH = 2000  # characters


def detect_language(text: str) -> str:
    """An ISO 639 code, such as `en` or `cs`."""
    return str(py3langid.classify(text[:_ENOUGH])[0])

"""How the measures of a comparison are shown."""

# Each measure's label, and the factor that it is shown with.
SHOWN = {
    "unsupported": ("Unsupported summaries, %", 100),
    "judge": ("Judge's score", 100),
    "rouge": ("Mean ROUGE", 100),
    "rouge1": ("ROUGE-1", 100),
    "rouge2": ("ROUGE-2", 100),
    "rougeL": ("ROUGE-L", 100),
    "rougeLsum": ("ROUGE-Lsum", 100),
    "words": ("Words", 1),
    "copied_bigrams": ("Copied bigrams, %", 100),
    "copied_4grams": ("Copied 4-grams, %", 100),
    "repeated_trigrams": ("Repeated trigrams, %", 100),
    "supported_details": ("Names and numbers in the source", 1),
    "unsupported_details": ("Names and numbers not in it", 1),
}


def shown(key: str) -> tuple[str, int]:
    return SHOWN.get(key, (key, 100))

"""What is measured of each summary besides its scores: the ways in which factuality can be bought."""

from hf_factsum.text.details import Details
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import split
from hf_factsum.text.words import ngrams, words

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


class Surface:
    """Reads one source for any number of summaries."""

    def __init__(self, source: str, lang: str | None = None) -> None:
        self._lang, tokens = lang or detect_language(source), words(source)
        self._details, self._ngrams = Details(source, self._lang), {size: ngrams(tokens, size) for size in (2, 4)}

    def measure(self, summary: str) -> dict[str, float]:
        tokens, sentences = words(summary), split(summary, self._lang).texts
        trigrams = ngrams(tokens, 3)
        # Each counts once, or repeating a name would pass for saying more.
        found, absent = (
            {text[start:end].lower() for text in sentences for start, end in find(text)}
            for find in (self._details.found, self._details.missing)
        )
        return {
            "words": len(tokens),
            "copied_bigrams": self._copied(tokens, 2),
            "copied_4grams": self._copied(tokens, 4),
            "repeated_trigrams": (trigrams.total() - len(trigrams)) / max(1, trigrams.total()),
            "supported_details": len(found),
            "unsupported_details": len(absent),
        }

    def _copied(self, tokens: list[str], size: int) -> float:
        own = ngrams(tokens, size)
        return sum(count for ngram, count in own.items() if ngram in self._ngrams[size]) / max(1, own.total())

"""What is measured of each summary besides its scores: the ways in which factuality can be bought."""

from hf_factsum.text.details import Details
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import split
from hf_factsum.text.words import ngrams, words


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

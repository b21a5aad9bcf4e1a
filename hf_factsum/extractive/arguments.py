"""The extractive trainer's settings."""

from dataclasses import dataclass

from hf_factsum.extractive.collator import Reading
from hf_factsum.extractive.labels import check_oracle
from hf_factsum.extractive.loading import part_of
from hf_factsum.extractive.selection import Selection
from hf_factsum.text.language import check_language
from hf_factsum.training.arguments import MethodArguments, option


@dataclass
class ExtractiveTrainingArguments(MethodArguments):
    """How to label, read and select. What is left at None is taken from a trained checkpoint, if it is one."""

    label_by: str = option("rouge", "The scorer that labels data without `sentence_labels`.")
    oracle: str = option(
        "match", "How: `match` each reference sentence, or add sentences while ROUGE rises, `greedy`."
    )
    lang: str | None = option(None, "The documents' language. Default: detected for each one.")
    window_tokens: int | None = option(None, "How many tokens are read at once. Default: the encoder's limit, or 512.")
    max_source_tokens: int | None = option(None, "Read no further than this. Default: the whole document.")
    max_sentences: int | None = option(None, "Read no more sentences than this. Default: all.")
    pooling: str | None = option(None, "A sentence's state: its tokens' `mean` (the default), or its `first` token.")
    prior: bool | None = option(None, "Start a score from the sentence's place, length and TextRank. Default: on.")
    num_sentences: int | None = option(None, "Sentences in a summary. Default: as many as the labels have on average.")
    max_words: int | None = option(None, "A budget of words for a summary, in place of that default.")
    block_trigrams: bool | None = option(None, "Pass over a sentence that repeats three words in a row. Default: on.")

    # Stock arguments with other defaults.
    learning_rate: float = option(3e-5, "The peak learning rate.")

    def __post_init__(self) -> None:
        check_oracle(self.oracle, self.label_by, None)
        check_language(self.lang)
        for kind in (Reading, Selection):
            part_of({name: value for name, value in vars(self).items() if value is not None}, kind)
        super().__post_init__()

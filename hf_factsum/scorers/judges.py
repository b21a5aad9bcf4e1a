"""FactCC, DAE with SENT, and Memes-CS as scorers. `JudgeTrainer` makes their checkpoints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

import torch
from scipy.special import expit

from hf_factsum.checkpoints import saved_settings
from hf_factsum.counterfactuals.arcs import find_arcs
from hf_factsum.errors import InputError
from hf_factsum.hardware import batches_by_length, encoder_batch_tokens, run_batches
from hf_factsum.scorers.base import Group
from hf_factsum.scorers.claims import nearest_premise, statements
from hf_factsum.scorers.encoders import Encoder, ModelScorer
from hf_factsum.scorers.entailment import Entailment, entailment_index
from hf_factsum.scorers.evidence import SourceIndex
from hf_factsum.scorers.pair_model import SAVED_AS, Pair, encode_pairs, judge_pairs, load_judge
from hf_factsum.scorers.texts import REFERENCES
from hf_factsum.scorers.thresholds import check_threshold
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.text.language import check_language, detect_language
from hf_factsum.text.parsing import pipeline_for
from hf_factsum.text.words import plain

_GROUPS_AT_A_TIME = 512
_CHARACTERS_PER_TOKEN = 4


@dataclass
class FactCc(ModelScorer):
    """The probability that a summary's weakest sentence is true, given the source's sentences that bear on it.

    Attributes:
        checkpoint: A trained judge, or any NLI classifier.
        threshold: Gives verdicts of 1 and 0 in place of probabilities, so that a mean is a share, as in the papers.
        entailment_label: For a classifier whose labels do not say which one means true.
    """

    recipe: ClassVar[str] = "factcc"
    keys = ("factcc",)

    checkpoint: str | None = None
    lang: str | None = None
    threshold: float | None = None
    entailment_label: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_language(self.lang)
        if self.threshold is not None:
            check_threshold(self.threshold)

    def settings(self) -> Any:
        return [super().settings(), self._encoder.fingerprint, self._entails]

    def _how_to_train(self, problem: str) -> InputError:
        return InputError(
            f"{problem} Train one with `hf-factsum run {self.recipe} --data FILE`, "
            f"and give its folder (runs/{self.recipe}) as `checkpoint`."
        )

    @cached_property
    def _encoder(self) -> Encoder:
        if not self.checkpoint:
            raise self._how_to_train(f"`{self.keys[0]}` needs a trained judge, and uses no public one by default.")
        return self.load(load_judge, self.checkpoint)

    @property
    def _saved(self) -> dict[str, Any]:
        saved = saved_settings(SAVED_AS, self._encoder.model.config, self._encoder.tokenizer)
        if saved and not saved["trained"]:
            raise self._how_to_train(f"The judge {self.checkpoint} was saved before any training.")
        return saved

    @cached_property
    def _entails(self) -> int:
        return (
            int(self._saved["entails"])
            if self._saved
            else entailment_index(self._encoder.model, self.entailment_label)
        )

    @cached_property
    def _entailment(self) -> Entailment:
        return Entailment(self._encoder, self._encoder.model.config.id2label[self._entails])

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        self._entails  # noqa: B018 (fails without a trained judge, even where no summary has words)
        for start in range(0, len(groups), _GROUPS_AT_A_TIME):
            claims, counts = [], []
            for target, summaries in groups[start : start + _GROUPS_AT_A_TIME]:
                source = SourceIndex(target, self.lang or detect_language(target))
                for summary in summaries:
                    own = [plain(summary[run[0].start : run[-1].end]) for run in statements(summary, source.lang)]
                    claims += [(nearest_premise(source, claim), claim, source.lang) for claim in own]
                    counts.append(len(own))
            values = iter(expit(self._log_odds(claims)).tolist())
            for count in counts:
                weakest = list(map(min, zip(*islice(values, count), strict=True))) or [0.0] * len(self.keys)
                yield weakest if self.threshold is None else [float(value >= self.threshold) for value in weakest]

    def _log_odds(self, claims: list[tuple[str, str, str]]) -> list[list[float]]:
        """For each premise, claim and language, a value under each key."""
        return [[answer.log_odds] for answer in self._entailment([claim[:2] for claim in claims])]


@dataclass
class MemesCs(FactCc):
    """The same judgement, against the reference."""

    recipe: ClassVar[str] = "memes-cs"
    keys, needs = ("memes_cs",), (REFERENCES,)


@dataclass
class Dae(FactCc):
    """`dae` is the probability of a summary's weakest dependency arc, and `sent` that of its weakest sentence.

    Attributes:
        spacy_model: The pipeline that parses. Default: the one that the judge was trained with.
    """

    recipe: ClassVar[str] = "dae"
    keys = ("dae", "sent")  # type: ignore[assignment]

    spacy_model: str | None = None

    @property
    def _saved(self) -> dict[str, Any]:
        if not (saved := super()._saved).get("arcs"):
            raise self._how_to_train(f"{self.checkpoint} has no trained classifier of arcs.")
        return saved

    def _log_odds(self, claims: list[tuple[str, str, str]]) -> list[list[float]]:
        distinct, model = list(dict.fromkeys(claims)), self._encoder.model
        arcs = {}
        for lang in {lang for *_, lang in distinct}:
            named = self.spacy_model or self._saved["spacy_model"]
            # A short or chatty English text is easily taken for some other language.
            if not (pipeline := pipeline_for(lang if self.lang or named or lang == "cs" else "en", named)):
                raise InputError(
                    f"`dae` must parse {lang!r} text. Name a `spacy_model`, or set `lang` if that is wrong."
                )
            texts = [text for _, text, other in distinct if other == lang]
            for text, doc in zip(texts, pipeline.pipe(texts, batch_size=64), strict=True):
                arcs[text, lang] = [arc._asdict() | {"factual": True} for arc in find_arcs(doc)]
        pairs = [Pair(premise, text, arcs[text, lang]) for premise, text, lang in distinct]

        def run(batch: list[int]) -> list[list[float]]:
            inputs = encode_pairs(self._encoder.tokenizer, [pairs[row] for row in batch], self._encoder.max_tokens)
            inputs = {name: value.to(model.device) for name, value in inputs.items()}
            sentences, each_arc = judge_pairs(model, inputs, self._entails, arcs=True)
            assert each_arc is not None
            weakest = each_arc.masked_fill(inputs["arc_labels"] == IGNORED, torch.inf).amin(1)
            return torch.stack([torch.where(weakest.isinf(), sentences, weakest), sentences], 1).tolist()

        lengths = [(len(pair.premise) + len(pair.claim)) // _CHARACTERS_PER_TOKEN for pair in pairs]
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            batches = batches_by_length(lengths, encoder_batch_tokens(model.device))
            values = run_batches(run, batches, lambda _: f"{self.checkpoint} does not fit: use a smaller judge.")
        by_claim = dict(zip(distinct, values, strict=True))
        return [by_claim[claim] for claim in claims]

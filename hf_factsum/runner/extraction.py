"""The steps of a recipe that pick sentences, and that prepare a rewriter's data."""

import logging
from typing import Any, ClassVar, Self

from datasets import Dataset
from pydantic import Field, model_validator

from hf_factsum.data.columns import dataset_columns, references
from hf_factsum.errors import InputError, about
from hf_factsum.extractive.arguments import ExtractiveTrainingArguments
from hf_factsum.extractive.baselines import First
from hf_factsum.extractive.labels import LABELS, OracleKind, check_oracle, label_sentences
from hf_factsum.extractive.loading import TrainedExtractor
from hf_factsum.extractive.trainer import ExtractiveTrainer
from hf_factsum.rewrite.pairs import STRATEGIES, PairStrategy, build_rewrite_pairs, require_pairs
from hf_factsum.runner.schema import Language
from hf_factsum.runner.steps import Run, ScoringStep
from hf_factsum.runner.training import Training
from hf_factsum.training.filtering import check_selection

logger = logging.getLogger(__name__)


class Label(ScoringStep):
    by: str = "rouge"
    oracle: OracleKind = "match"
    max_sentences: int | None = None
    lang: Language = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        check_oracle(self.oracle, self.by, self.max_sentences)
        return self

    def apply(self, run: Run) -> None:
        if LABELS in run.data.column_names:
            logger.info(f"Not labelling: the data has its own `{LABELS}`.")
            return
        run.data = self._labelled(run, run.data)
        if run.eval_data is not None:
            run.eval_data = self._labelled(run, run.eval_data)

    def _labelled(self, run: Run, data: Dataset) -> Dataset:
        rows = [row for row, reference in enumerate(references(data)) if reference]
        if not rows:
            raise InputError(f"Labelling sentences needs reference summaries, or a `{LABELS}` column.")
        if len(rows) < len(data):
            logger.warning(f"Left out {len(data) - len(rows):,} rows that have no reference to label sentences by.")
        options = self.model_dump(include={"oracle", "max_sentences", "lang"})
        by = self.by if self.oracle == "greedy" else self.scorer(run.checker)
        return label_sentences(data.select(rows), by, **options, cache_dir=run.cache_dir)


class Extractive(Training):
    """`model` is the encoder, by default the recipe's."""

    arguments_class: ClassVar[Any] = ExtractiveTrainingArguments
    set_elsewhere: ClassVar[dict[str, str]] = Training.set_elsewhere | {
        "label_by": "as `by` in the `label` step",
        "oracle": "in the `label` step",
    }
    model: str | None = None

    def trainer(self, run: Run, **options: Any) -> ExtractiveTrainer:
        return ExtractiveTrainer(
            self.model or run.model_name,
            self.arguments_for(run),
            eval_dataset=run.eval_data,
            checker=run.checker,
            peft_config=self.peft_config(),
            **options,
        )

    def keep(self, run: Run, model: Any, tokenizer: Any) -> None:
        run.extractor = TrainedExtractor(model if self.lora is None else model.merge_and_unload(), tokenizer)


class Pairs(ScoringStep):
    by: str = "rouge"
    share: float | None = None
    threshold: float | None = None
    strategies: list[PairStrategy] = Field(default=list(STRATEGIES), min_length=1)
    num_sentences: int = Field(default=3, gt=0)
    lang: Language = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if (self.share, self.threshold) != (None, None):
            check_selection(self.share, None, self.threshold)
        return self

    def check(self, run: Run) -> None:
        super().check(run)
        for name, data in (("training", run.data), ("evaluation", run.eval_data)):
            if data is not None:
                with about(f"In the {name} rows"):
                    require_pairs(data, self.strategies, self.num_sentences, self.lang, dataset_columns(data))

    def apply(self, run: Run) -> None:
        options = self.model_dump(exclude={"skip", "by", "options"})
        scorer = self.scorer(run.checker)
        run.data = build_rewrite_pairs(run.data, scorer, **options, cache_dir=run.cache_dir)
        if run.eval_data is not None:
            run.eval_data = build_rewrite_pairs(run.eval_data, scorer, **options, cache_dir=run.cache_dir)
        if run.extractor is None:
            run.extractor = First(self.num_sentences)

"""What a step of a recipe is, and the steps that prepare data."""

import logging
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from datasets import Dataset, concatenate_datasets
from pydantic import AfterValidator, Field, model_validator

from hf_factsum.brio.candidates import Strategy, generate_candidates, search_options
from hf_factsum.brio.ranking import rank_candidates
from hf_factsum.data.columns import references
from hf_factsum.extractive.selection import Extractor
from hf_factsum.hardware import fast_precision
from hf_factsum.runner.schema import Section, generation_options
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.registry import get_scorer_with
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.training.decoding import check_generation
from hf_factsum.training.evaluation import check_references
from hf_factsum.training.filtering import check_selection, filter_dataset

logger = logging.getLogger(__name__)
_ROUND_ROWS = 16  # a smaller share may hold nothing to learn from
GenerationOptions = Annotated[dict[str, Any], AfterValidator(generation_options)]


@dataclass
class Run:
    """What the steps hand on to each other."""

    model_name: str
    data: Dataset
    eval_data: Dataset | None
    checker: Mapping[str, Any]
    seed: int
    work_dir: Path
    cache_dir: Path
    model: Any = None  # the encoder-decoder or the judge, if the recipe trains one
    tokenizer: Any = None
    input_format: InputFormat = field(default_factory=InputFormat)
    extractor: Extractor | None = None
    rankers: list[Scorer] = field(default_factory=list)  # with their options, for evaluation to use too
    parsing: dict[str, Any] = field(default_factory=dict)  # a judge's `lang` and `spacy_model`
    logs: list[list[dict[str, float]]] = field(default_factory=list)
    spent_checkpoints: list[Path] = field(default_factory=list)  # to delete when the run is done

    def check_generation(self, options: dict[str, Any]) -> None:
        check_generation(self.model, self.tokenizer, self.input_format, options)


class Step(Section):
    skip: bool = False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @classmethod
    def from_keys(cls, values: dict[str, Any]) -> Self:
        return cls.model_validate(values)

    def check(self, run: Run) -> None:
        """Raises what can be known from the model and the data, before the first long step."""

    @abstractmethod
    def apply(self, run: Run) -> None: ...


class ScoringStep(Step):
    by: str
    options: dict[str, Any] = {}

    def scorer(self, checker: Mapping[str, Any]) -> Scorer:
        return get_scorer_with(checker, self.by, **self.options)

    @model_validator(mode="after")
    def _scorer_exists(self) -> Self:
        self.scorer({})
        return self

    def check(self, run: Run) -> None:
        self.scorer(run.checker).settings()  # loads a model that the recipe names


class Filter(ScoringStep):
    by: str = "factsum"
    share: float | None = None
    count: int | None = None
    threshold: float | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        check_selection(self.share, self.count, self.threshold)
        return self

    def apply(self, run: Run) -> None:
        if not any(references(run.data)):
            logger.warning("Not filtering: the data has no reference summaries.")
            return
        rule = self.model_dump(include={"share", "count", "threshold"})
        run.data = filter_dataset(run.data, self.scorer(run.checker), **rule, cache_dir=run.cache_dir)


class Candidates(Step):
    """With several `rounds`, this step and the later ones run once for each share of the rows."""

    rounds: int = Field(1, gt=0)
    num_candidates: int = 16
    strategy: Strategy = "diverse"
    batch_size: int | None = Field(None, gt=0)
    generation: GenerationOptions = {}

    @model_validator(mode="after")
    def _searchable(self) -> Self:
        self.search()
        return self

    def search(self) -> dict[str, Any]:
        return search_options(self.strategy, self.num_candidates, self.generation)

    def check(self, run: Run) -> None:
        run.check_generation(self.search())

    def apply(self, run: Run) -> None:
        with fast_precision(run.model):
            run.data = generate_candidates(
                run.model,
                run.tokenizer,
                run.data,
                self.num_candidates,
                strategy=self.strategy,
                input_format=run.input_format,
                seed=run.seed,
                batch_size=self.batch_size,
                cache_dir=run.cache_dir,
                **self.generation,
            )


class Rank(ScoringStep):
    by: str = "faithful"

    def check(self, run: Run) -> None:
        super().check(run)
        run.rankers.append(self.scorer(run.checker))
        check_references(run.data, run.rankers[-1:])

    def apply(self, run: Run) -> None:
        run.data = rank_candidates(run.data, self.scorer(run.checker), cache_dir=run.cache_dir)


def apply_steps(steps: Sequence[Step], run: Run) -> None:
    """A later round's candidates come from the model as it then is, so they hold the mistakes that it still makes."""
    for place, step in enumerate(steps):
        if not isinstance(step, Candidates) or (rounds := min(step.rounds, len(run.data) // _ROUND_ROWS)) < 2:
            step.apply(run)
            continue
        whole, trained_on = run.data, []
        for number in range(rounds):
            run.data = whole.shard(rounds, number, contiguous=False, keep_in_memory=True)
            logger.info(f"Round {number + 1} of {rounds}: {len(run.data):,} rows.")
            step.apply(run)
            apply_steps(steps[place + 1 :], run)
            trained_on.append(run.data)
        run.data = concatenate_datasets(trained_on)
        return

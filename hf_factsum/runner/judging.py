"""The steps of a recipe that train a judge."""

from typing import Any, ClassVar, Self

from datasets import Dataset
from pydantic import model_validator

from hf_factsum.counterfactuals.corruption import Corruption
from hf_factsum.counterfactuals.edits import KINDS, Kind
from hf_factsum.counterfactuals.step import ARCS
from hf_factsum.data.columns import DOCUMENT, LABEL, SUMMARY, column_values, with_usual_names
from hf_factsum.data.reading import read_dataset
from hf_factsum.errors import InputError, about
from hf_factsum.judges.arguments import JudgeTrainingArguments
from hf_factsum.judges.claims import Origin, check_origins, make_claims, with_labelled_pairs
from hf_factsum.judges.pairs import binary_labels
from hf_factsum.judges.trainer import JudgeTrainer
from hf_factsum.runner.schema import Language
from hf_factsum.runner.steps import Run, Step
from hf_factsum.runner.training import Training
from hf_factsum.text.language import main_languages
from hf_factsum.text.parsing import pipeline_for


class Claims(Step):
    """`labelled` is a file of pairs that people judged, to train on besides."""

    origins: list[Origin] = ["source"]
    per_document: int = 2
    kinds: list[Kind] = list(KINDS)
    spacy_model: str | None = None
    lang: Language = None
    labelled: str | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        check_origins(self.origins, self.per_document)
        Corruption(kinds=self.kinds)
        return self

    def pairs(self) -> Dataset | None:
        if not self.labelled:
            return None
        with about("`claims.labelled` needs the columns `document`, `summary` and `label`"):
            binary_labels(pairs := with_usual_names(read_dataset(self.labelled)))
        return pairs

    def check(self, run: Run) -> None:
        self.pairs()
        run.parsing.update(lang=self.lang, spacy_model=self.spacy_model)

    def claims(self, run: Run, data: Dataset) -> Dataset:
        return make_claims(
            data, **self.model_dump(exclude={"skip", "labelled"}), seed=run.seed, cache_dir=run.cache_dir
        )

    def apply(self, run: Run) -> None:
        run.data = self.claims(run, run.data)
        if (pairs := self.pairs()) is not None:
            run.data = with_labelled_pairs(run.data, pairs)
        if run.eval_data is not None:
            run.eval_data = self.claims(run, run.eval_data)


class Judge(Training):
    arguments_class: ClassVar[Any] = JudgeTrainingArguments
    set_elsewhere: ClassVar[dict[str, str]] = Training.set_elsewhere | dict.fromkeys(
        ("spacy_model", "lang"), "in the `claims` step"
    )

    def check(self, run: Run) -> None:
        lang = run.parsing["lang"] or main_languages(column_values(run.data, DOCUMENT))[0]
        if self.arguments.get("arcs") and not pipeline_for(lang, run.parsing["spacy_model"]):
            raise InputError(f"DAE learns from arcs, and there is no parser for {lang!r}. Set `claims.spacy_model`.")
        super().check(run)

    def stand_in(self, data: Dataset) -> Dataset:
        return Dataset.from_dict({DOCUMENT: ["A"], SUMMARY: ["A"], LABEL: [1], ARCS: [[{"factual": True}]]})

    def trainer(self, run: Run, **options: Any) -> JudgeTrainer:
        return JudgeTrainer(
            run.model_name,
            self.arguments_for(run, **run.parsing),
            eval_dataset=run.eval_data,
            peft_config=self.peft_config(),
            **options,
        )

    def keep(self, run: Run, model: Any, tokenizer: Any) -> None:
        run.model, run.tokenizer = model if self.lora is None else model.merge_and_unload(), tokenizer

"""Each feature as its users call it, and as its peer's users do.

Each function gives a `call(summaries, documents)`. It imports what it needs itself, since a peer may live in another
environment, and nothing else may count towards its memory.
"""

from functools import partial
from tempfile import gettempdir

ENCODER, LAYER = "FacebookAI/xlm-roberta-large", 20
WRITER, TRAINED, NEW_TOKENS = "google/flan-t5-base", "google/flan-t5-small", 64
_BATCH = 8  # `Trainer`'s


def rouge_score():
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(["rouge1", "rouge2", "rougeL", "rougeLsum"])
    return lambda summaries, targets: list(map(scorer.score, targets, summaries))


def bert_score():
    from bert_score import BERTScorer

    # On a processor, its default of 64 rows a batch spends most of the time on padding.
    return partial(BERTScorer(ENCODER, LAYER, use_fast_tokenizer=True).score, batch_size=1)


def every_chunk():
    from checker_speed import usual_recipe

    return usual_recipe("cpu", "float32")


def scorer(name, against, **options):
    from hf_factsum import get_scorer

    built = get_scorer(name, **options)
    return lambda summaries, targets: built.score(summaries, **{against: targets})


def module(name, against, **options):
    import evaluate

    loaded = evaluate.load(name)
    return lambda summaries, targets: loaded.compute(predictions=summaries, **{against: targets}, **options)


def _stock(name):
    import transformers

    transformers.logging.set_verbosity_error()
    return transformers.AutoModelForSeq2SeqLM.from_pretrained(name), transformers.AutoTokenizer.from_pretrained(name)


def stock_generate():
    model, tokenizer = _stock(WRITER)

    def call(_, documents):
        texts = sorted((f"summarize: {text}" for text in documents), key=len)
        for start in range(0, len(texts), _BATCH):
            inputs = tokenizer(texts[start : start + _BATCH], padding=True, return_tensors="pt")
            tokenizer.batch_decode(model.generate(**inputs, max_new_tokens=NEW_TOKENS), skip_special_tokens=True)

    return call


def summarizer(guard):
    from hf_factsum import Summarizer

    built = Summarizer(WRITER, guard=guard, max_new_tokens=NEW_TOKENS)
    return lambda _, documents: built(documents)


def pipeline(guard):
    import transformers

    built = transformers.pipeline("factual-summarization", WRITER, guard=guard, max_new_tokens=NEW_TOKENS)
    return lambda _, documents: built(documents)


def _predicting(trainer, encode):
    from datasets import Dataset

    def call(summaries, documents):
        data = Dataset.from_list(list(map(encode, summaries, documents)))
        trainer.predict(data, num_beams=4, max_length=NEW_TOKENS + 1)

    return call


_TRAINER = {"output_dir": gettempdir(), "predict_with_generate": True, "disable_tqdm": True, "use_cpu": True}


def stock_evaluation():
    from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

    model, tokenizer = _stock(TRAINED)
    collator = DataCollatorForSeq2Seq(tokenizer, model)
    trainer = Seq2SeqTrainer(model, Seq2SeqTrainingArguments(**_TRAINER), collator, processing_class=tokenizer)
    return _predicting(trainer, lambda summary, text: dict(tokenizer(f"summarize: {text}", text_target=summary)))


def evaluation():
    from hf_factsum import BrioTrainer, BrioTrainingArguments

    trainer = BrioTrainer(TRAINED, BrioTrainingArguments(**_TRAINER, eval_scorers=["rouge"]))
    return _predicting(trainer, lambda summary, text: {"document": text, "summary": summary})

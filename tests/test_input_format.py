import pytest
import tiny
import transformers
from datasets import Dataset

from hf_factsum import BrioTrainer, BrioTrainingArguments, InputError, InputFormat, add_seen_source, generate
from hf_factsum.training.decoding import decoding_options

CZECH = "Zastupitelé včera schválili opravu mostu přes řeku, která potrvá až do konce příštího roku."


def multilingual(kind):
    pieces = [(piece, -1.0) for piece in ("<s>", "<pad>", "</s>", "<unk>", "▁", *sorted(set(CZECH) - {" "}))]
    tokenizer = kind(vocab=pieces)
    return tiny.model("mbart", vocab_size=len(tokenizer), decoder_start_token_id=None), tokenizer


@pytest.mark.parametrize(
    ("kind", "start"),
    [(transformers.MBartTokenizer, ["cs_CZ"]), (transformers.MBart50Tokenizer, ["</s>", "cs_CZ"])],
)
def test_mbart_is_trained_and_decoded_in_the_language_of_the_data(kind, start, tmp_path):
    model, tokenizer = multilingual(kind)
    rows = Dataset.from_dict({"document": [CZECH], "summary": ["most"]})
    args = BrioTrainingArguments(str(tmp_path), ranking_weight=0, use_cpu=True, max_target_tokens=9)
    trainer = BrioTrainer(model, args, train_dataset=rows, processing_class=tokenizer)
    batch, start = trainer.data_collator(list(rows)), tokenizer.convert_tokens_to_ids(start)
    assert batch["input_ids"].shape[1] == 64
    assert {start[-1], tokenizer.eos_token_id} <= set(batch["input_ids"][0].tolist())
    assert model.prepare_decoder_input_ids_from_labels(batch["labels"])[0, : len(start)].tolist() == start
    options = decoding_options(model, trainer.processing_class, trainer.input_format, {})
    assert generate(model, batch["input_ids"], **options)[0, : len(start)].tolist() == start

    trainer.save_model()
    saved = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path)("most", return_tensors="pt")
    assert start[-1] in inputs.input_ids
    assert saved.generate(**inputs, max_length=4)[0, : len(start)].tolist() == start


def test_a_language_that_the_model_lacks_is_refused():
    with pytest.raises(InputError, match=r"no language 'sk'.*cs_CZ"):
        InputFormat(lang="sk").completed(*multilingual(transformers.MBartTokenizer))


@pytest.mark.parametrize("limit", range(6, 16))
def test_cutting_equals_the_tokenizers_truncation(tokenizer, limit):
    text = "ann won the race in the city today ."
    [source] = InputFormat("summarize: ", max_source_tokens=limit).encode_sources(tokenizer, [text])
    assert source.ids == tokenizer("summarize: " + text, truncation=True, max_length=limit).input_ids
    assert source.seen == " ".join(text.split()[: limit - 4])
    assert source.shortened == (limit < 13)


def test_a_tokenizer_without_offsets():
    [source] = InputFormat("x: ", max_source_tokens=9).encode_sources(transformers.ByT5Tokenizer(), ["Ann won it."])
    assert (source.seen, len(source.ids)) == ("Ann w", 9)


def test_the_headline_goes_first_when_asked_for(model, tokenizer):
    rows = Dataset.from_dict({"text": ["ann won", "bo lost"], "headline": ["race", None]})
    on = {"input_format": InputFormat(headline=True)}
    assert add_seen_source(model, tokenizer, rows, **on)["seen_source"][:] == ["race\nann won", "bo lost"]
    assert add_seen_source(model, tokenizer, rows)["seen_source"][:] == ["ann won", "bo lost"]
    with pytest.raises(InputError, match="no `headline` column"):
        add_seen_source(model, tokenizer, rows.remove_columns("headline"), **on)


def test_the_stored_form_of_version_1_opens(tokenizer):
    stored = {"prefix": "", "headline": True, "lang": "cs_CZ", "max_source_tokens": 512, "max_target_tokens": 128}
    tokenizer.init_kwargs["hf_factsum"] = {"version": 1, **stored}
    assert InputFormat.saved_in(None, tokenizer) == InputFormat(**stored)
    tokenizer.init_kwargs["hf_factsum"]["version"] = 2
    with pytest.raises(InputError, match="newer"):
        InputFormat.saved_in(None, tokenizer)

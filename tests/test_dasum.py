import io
import json
import math
import unicodedata

import pytest
import sentencepiece
import tiny
import torch
import transformers
from conftest import text_model, word_tokenizer
from datasets import Dataset
from peft import LoraConfig

from hf_factsum import (
    BrioTrainer,
    BrioTrainingArguments,
    DASumTrainer,
    DASumTrainingArguments,
    DataCollatorForDASum,
    InputError,
    InputFormat,
    Summarizer,
    make_counterfactuals,
    read_dataset,
)
from hf_factsum.counterfactuals.spans import RelationHead
from hf_factsum.dasum.loss import unlikelihood
from hf_factsum.seq2seq.signal import signal_text
from hf_factsum.training.binary import binary_loss


def signal_tokenizer():
    tokenizer = word_tokenizer()
    tokenizer.add_tokens(["True", "False"])
    return tokenizer


def signal_model(family="bart"):
    return text_model(family, vocab_size=len(signal_tokenizer()))


def arguments(folder, **changes):
    usual = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, "max_steps": 3, "logging_steps": 1}
    return DASumTrainingArguments(str(folder), **usual | {"learning_rate": 1e-2} | changes)


def trained(folder, data, model=None, peft_config=None, **changes):
    trainer = DASumTrainer(
        model or signal_model(),
        arguments(folder, **changes),
        None,
        data,
        None,
        signal_tokenizer(),
        peft_config=peft_config,
    )
    trainer.train()
    return trainer


def test_each_loss_equals_a_value_worked_out_by_hand():
    log_probs, wrong = torch.tensor([[0.5, 0.9, 0.2]]).log(), torch.tensor([[True, False, True]])
    assert unlikelihood(log_probs, wrong).item() == pytest.approx(-math.log(0.5 * 0.8), abs=1e-5)
    logits, labels = torch.tensor([[math.log(3), math.log(3), 9.0]]), torch.tensor([[1, 0, -100]])
    assert binary_loss(logits, labels).item() == pytest.approx(-math.log(0.75 * 0.25))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_unlikelihood_of_a_certain_token_is_finite_and_has_a_gradient(dtype):
    log_probs = torch.tensor([[0.0, -1e-4]], dtype=dtype).float().requires_grad_()
    loss = unlikelihood(log_probs, torch.tensor([[True, True]]))
    loss.backward()
    assert loss.isfinite() and log_probs.grad.isfinite().all() and (log_probs.grad > 0).all()


def test_the_head_reads_boundaries_and_lengths():
    head, states = RelationHead(4), torch.nn.functional.layer_norm(torch.randn(1, 6, 4), (4,))
    torch.nn.init.normal_(head.linear.weight)
    features = torch.cat([*states[0, [1, 3, 5, 5]], *head.lengths.weight[[2, 0]]])
    assert head(states, torch.tensor([[[1, 3, 5, 5]]])).item() == pytest.approx(head.linear(features).item(), abs=1e-3)


@pytest.mark.parametrize("signal", ["characters", "embedding", "off"])
@pytest.mark.parametrize("family", [*tiny.FAMILIES, "m2m_100"])
def test_the_loss_is_that_of_the_stock_forward(tmp_path, corrupted, family, signal):
    model = signal_model(family)
    trainer = DASumTrainer(model, arguments(tmp_path, signal=signal), None, corrupted, None, signal_tokenizer())
    torch.nn.init.normal_(model.relation_head.linear.weight, std=0.1)
    batch = trainer.data_collator(list(trainer.train_dataset))

    if signal == "embedding":
        shift = model.factual_signal.weight[batch["factual"], None] / getattr(model.get_encoder(), "embed_scale", 1)
        assert not shift[batch["factual"] == 1].any() and shift[batch["factual"] == 0].all()
        embedding = model.get_encoder().embed_tokens
        hook = embedding.register_forward_hook(
            lambda _, inputs, out: out + shift if inputs[0].shape == batch["input_ids"].shape else out
        )
    output = model(
        batch["input_ids"], batch["attention_mask"], labels=batch["labels"].clone(), output_hidden_states=True
    )
    if signal == "embedding":
        hook.remove()
    chances = output.logits.softmax(2).gather(2, batch["labels"].clamp(min=0)[..., None])[..., 0]
    positive, arcs = (batch["labels"] >= 0) & batch["factual"].bool()[:, None], batch["arc_labels"] >= 0
    truth = model.relation_head(output.decoder_hidden_states[-1][:, 1:], batch["arcs"]).sigmoid()
    right = torch.where(batch["arc_labels"] == 1, truth, 1 - truth)
    expected = -sum(each.log().mean() for each in (chances[positive], 1 - chances[batch["wrong"]], right[arcs]))
    assert trainer.compute_loss(model, batch).item() == pytest.approx(expected.item(), rel=1e-3)


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16])
def test_the_loss_is_finite_without_arcs_or_negatives_in_half_precision(tmp_path, corrupted, precision):
    trainer = DASumTrainer(signal_model(), arguments(tmp_path), None, corrupted, None, signal_tokenizer())
    model, rows = trainer.model.to(precision), list(trainer.train_dataset)
    for chosen in ([row | {"arcs": []} for row in rows], [row for row in rows if not row["edits"]], rows[:1], rows):
        model.zero_grad()
        loss = trainer.compute_loss(model, trainer.data_collator(chosen))
        loss.backward()
        assert loss.isfinite() and all(weight.grad.isfinite().all() for weight in model.relation_head.parameters())


def marian_tokenizer(folder, texts):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, vocab_size=300, character_coverage=1, minloglevel=2
    )
    (folder / "pieces").write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    vocabulary = {pieces.id_to_piece(n): n for n in range(300)} | {"<pad>": 300}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))
    return transformers.MarianTokenizer(*map(str, (folder / "pieces", folder / "pieces", folder / "vocab.json")))


@pytest.fixture(scope="module")
def accented():
    """English with composed and decomposed accents, and Czech."""
    rows = read_dataset("sample:en").select(range(24)).to_list() + read_dataset("sample:cs").select(range(8)).to_list()
    for n, row in enumerate(rows[:24]):
        accent = unicodedata.normalize("NFD" if n % 2 else "NFC", "ö")
        row["summary"] = f"Zo{accent} Müller has left the café. " + row["summary"]
    return make_counterfactuals(Dataset.from_list(rows), 1, max_edits=3, all_arcs=True, true_arcs=None)


@pytest.mark.checkpoint
@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize("limit", [200, 17])
@pytest.mark.parametrize("name", ["facebook/bart-large-cnn", "FacebookAI/xlm-roberta-base", "marian"])
def test_spans_point_at_their_tokens(tmp_path, accented, name, limit):
    if name == "marian":
        tokenizer = marian_tokenizer(tmp_path, [*accented["document"], *accented["summary"]])
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = DataCollatorForDASum(tokenizer, InputFormat(max_source_tokens=30, max_target_tokens=limit))(list(accented))

    def same(ids, words):
        """The tokens hold the words, and the first and the last are both needed."""
        whole, *fewer = (unicodedata.normalize("NFC", tokenizer.decode(part)) for part in (ids, ids[1:], ids[:-1]))
        words = unicodedata.normalize("NFC", words)
        return (
            words in whole
            and (words not in fewer[0] or not tokenizer.decode(ids[:1]).strip())
            and words not in fewer[1]
        )

    assert (batch["arc_labels"] >= 0).sum() > 30 and batch["input_ids"].shape[1] == 30
    for n, row in enumerate(accented):
        text, labels = row["counterfactual"] or row["summary"], batch["labels"][n]
        kept = iter(row["arcs"])
        for places, label in zip(batch["arcs"][n].tolist(), batch["arc_labels"][n], strict=True):
            tokens = labels[places[0] : places[1] + 1], labels[places[2] : places[3] + 1]
            assert label < 0 or any(
                same(tokens[0], text[slice(*arc["dependent"])])
                and same(tokens[1], text[slice(*arc["head"])])
                and arc["factual"] == label
                for arc in kept
            )
        if limit == 200:
            assert (batch["arc_labels"][n] >= 0).sum() == len(row["arcs"])
            true = tokenizer(text_target=unicodedata.normalize("NFC", row["summary"]))["input_ids"]
            parting = next((at for at, pair in enumerate(zip(labels, true, strict=False)) if pair[0] != pair[1]), None)
            assert batch["wrong"][n].nonzero()[:1].flatten().tolist() == [parting] * bool(row["edits"])
        flag = signal_text(tokenizer, bool(batch["factual"][n]))
        expected = tokenizer(row["document"], flag, truncation="only_first", max_length=30)["input_ids"]
        assert batch["input_ids"][n].tolist() == expected


def test_the_wrong_token_of_a_negation_is_the_one_that_negates(tokenizer):
    tokenizer.add_tokens(["has", "he"])
    data = Dataset.from_dict({"document": ["Ann won."] * 2, "summary": ["Ann has won.", "Ann has not won."]})
    batch = DataCollatorForDASum(tokenizer)(list(make_counterfactuals(data, 1, lang="en")))
    assert tokenizer.convert_ids_to_tokens(batch["labels"][batch["wrong"]]) == ["not", "won"]


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("signal", ["characters", "embedding", "off"])
def test_a_saved_model_keeps_its_head_and_hears_the_true_signal(tmp_path, corrupted, signal, lora):
    signal_model().save_pretrained(tmp_path / "base")
    adapter = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj"]) if lora else None
    trainer = trained(
        tmp_path / "out", corrupted, str(tmp_path / "base"), adapter, signal=signal, max_target_tokens=12
    )
    assert set(trainer.term_names) <= trainer.state.log_history[0].keys()
    trainer.save_model()
    out, batch = str(tmp_path / "out"), trainer.data_collator(list(trainer.train_dataset))
    expected = trainer.term_sums(trainer.model.eval(), batch)["relation_logits"]
    assert expected.std() > 0.01

    summarizer = Summarizer(out, guard=False)
    summarizer.save_pretrained(tmp_path / "again")
    pipeline = transformers.pipeline("factual-summarization", out, guard=False)
    pipeline.save_pretrained(tmp_path / "piped")
    for folder in (out, tmp_path / "again", tmp_path / "piped"):
        again = DASumTrainer(str(folder), arguments(tmp_path / "next", signal=signal))
        torch.testing.assert_close(
            again.term_sums(again.model.eval(), batch)["relation_logits"], expected, atol=1e-4, rtol=0
        )

    tokenizer, documents = signal_tokenizer(), corrupted["document"][:]
    inputs = tokenizer(documents, ["True"] * 12 if signal == "characters" else None, padding=True, return_tensors="pt")
    plain = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "again")
    wanted = tokenizer.batch_decode(
        plain.generate(**inputs, max_length=13), skip_special_tokens=True, clean_up_tokenization_spaces=False
    )
    assert [each.text for each in summarizer(documents)] == wanted
    assert [each["summary_text"] for each in pipeline(documents)] == wanted
    predicted = trainer.predict(corrupted)
    assert trainer.summaries_of(predicted.predictions, corrupted) == wanted
    assert trainer.summaries_of(predicted.label_ids, corrupted) == corrupted["summary"]

    later = BrioTrainer(out, BrioTrainingArguments(str(tmp_path / "brio"), use_cpu=True))
    assert later.input_format.signal == (signal == "characters")


def test_raw_text_is_enough_and_the_head_learns(tmp_path):
    tokenizer = signal_tokenizer()
    tokenizer.add_tokens(["has"])
    texts = [
        f"{name} has {verb} the race." for name in ("Ann", "Bo", "Eve", "Dee") for verb in ("won", "lost", "left")
    ]
    data = Dataset.from_dict({"document": [f"{text} The race was in the city." for text in texts], "summary": texts})
    args = arguments(tmp_path, max_steps=30, signal="off", eval_scorers=["rouge"])
    trainer = DASumTrainer(text_model(vocab_size=len(tokenizer)), args, None, data, data, tokenizer)
    trainer.train()
    metrics = trainer.evaluate()
    assert metrics["eval_relation_accuracy"] == 1 and "eval_rouge" in metrics


def test_bad_data_is_named(tmp_path, corrupted):
    edited = corrupted.map(lambda row: {"summary": "bo " + row["summary"]})
    for data, message in (
        (edited, "Row 0: its `edits` do not turn"),
        (corrupted.remove_columns("arcs"), "no `arcs`"),
        (corrupted.select([0, 2]), "Every row is a counterfactual"),
        (corrupted.select_columns("document"), "learns from reference summaries"),
    ):
        with pytest.raises(InputError, match=message):
            trained(tmp_path, data)
    with pytest.raises(InputError, match="Unknown `signal`"):
        arguments(tmp_path, signal="chars")

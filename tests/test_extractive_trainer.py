import pytest
import torch
import transformers
from conftest import encoder_config
from datasets import Dataset
from peft import LoraConfig
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from hf_factsum import (
    DataCollatorForExtractive,
    ExtractiveModel,
    ExtractiveTrainer,
    ExtractiveTrainingArguments,
    InputError,
    Summarizer,
    get_scorer,
    label_sentences,
)
from hf_factsum.extractive.collator import Reading
from hf_factsum.extractive.prior import sentence_features


@pytest.fixture
def build(tmp_path, encoder_dir, articles):
    def build(model=encoder_dir, data=articles, *, trainer=None, **options):
        defaults = {"use_cpu": True, "disable_tqdm": True, "save_strategy": "no", "num_train_epochs": 1}
        defaults |= {"optim": "sgd", "learning_rate": 1e-3, "warmup_steps": 0, "max_grad_norm": 0}
        args = ExtractiveTrainingArguments(str(tmp_path / "out"), **defaults | {"disable_dropout": True} | options)
        return ExtractiveTrainer(model, args, train_dataset=data, **trainer or {})

    return build


def trained(trainer, **options):
    trainer.train(**options)
    return trainer.model.state_dict()


def test_the_collator_by_hand(tokenizer):
    row = {"document_sentences": ["ann won", "bo lost", "cid left"], "sentence_labels": [1, 0, 0]}
    batch = DataCollatorForExtractive(tokenizer, Reading(8))([row, {"document_sentences": ["dee " * 20]}])
    assert tokenizer.batch_decode(batch["input_ids"]) == [
        "<s> ann won <s> bo lost </s> <pad>",
        "<s> cid left </s> <pad> <pad> <pad> <pad>",
        "<s> dee dee dee dee dee dee </s>",
    ]
    assert batch["owners"].tolist() == [[0, 0, 0, 1, 1, 1, -1, -1], [2, 2, 2, *[-1] * 5], [*[3] * 7, -1]]
    assert batch["labels"].tolist() == [[1, 0, 0], [-100] * 3]
    for reading in (Reading(8, max_sentences=2), Reading(max_source_tokens=7)):
        assert DataCollatorForExtractive(tokenizer, reading)([row])["labels"].tolist() == [[1, 0]]


@pytest.mark.parametrize("thesis", [True, False])
def test_logits_and_loss_equal_a_plain_pass_over_each_window(build, encoder_dir, thesis):
    trainer = build(**{"pooling": "first", "prior": False} if thesis else {})
    model, rows = trainer.model.eval(), trainer.train_dataset.to_list()
    batch, encoder = trainer.data_collator(rows), transformers.AutoModel.from_pretrained(encoder_dir)
    assert len(batch["input_ids"]) > 2 * len(rows)
    windows = [ids[mask.bool()] for ids, mask in zip(batch["input_ids"], batch["attention_mask"], strict=True)]
    sentences = [
        each for ids in windows for each in encoder(ids[None])[0][0, :-1].tensor_split((ids == 0).nonzero()[1:, 0])
    ]
    states = torch.stack([each[0] if thesis else each.mean(0) for each in sentences])
    labels = torch.tensor([label for row in rows for label in row["sentence_labels"]]).float()
    logits = model.sentence_head.linear(states)[:, 0]
    if not thesis:
        features = torch.cat([sentence_features(row["document_sentences"]) for row in rows]).double()
        peer = LogisticRegression(fit_intercept=False, tol=1e-10, max_iter=1000).fit(features, labels)
        logits = logits + torch.tensor(peer.decision_function(features)).float()
    output = model(**batch)
    torch.testing.assert_close(output.logits[batch["labels"] >= 0], logits, atol=1e-4, rtol=1e-4)
    for loss in (output.loss, trainer.compute_loss(model, batch)):
        torch.testing.assert_close(loss, functional.binary_cross_entropy(logits.sigmoid(), labels))


def test_accumulation_equals_one_batch(build):
    expected = trained(build(per_device_train_batch_size=4))
    accumulated = trained(build(per_device_train_batch_size=1, gradient_accumulation_steps=4))
    torch.testing.assert_close(dict(accumulated), dict(expected), atol=2e-6, rtol=1e-5)


def test_it_learns_and_finds_a_key_sentence_at_the_end_of_a_long_document(build, tokenizer, articles, tmp_path):
    torch.manual_seed(0)
    config = encoder_config(hidden_size=32, num_hidden_layers=1)
    config.initializer_range = 0.1
    options = {"optim": "adamw_torch", "learning_rate": 1e-2, "num_train_epochs": 15, "window_tokens": 10}
    extras = {"processing_class": tokenizer, "eval_dataset": articles}
    trainer = build(transformers.RobertaModel(config), trainer=extras, block_trigrams=False, **options)
    before = trainer.evaluate()
    trainer.train()
    after = trainer.evaluate()
    assert after["eval_rouge"] > 0.95 > before["eval_rouge"]
    trainer.save_model()
    summarizer = Summarizer.from_pretrained(tmp_path / "out")
    texts = [each.text for each in summarizer(articles["document"])]
    assert sum(get_scorer("rouge")(texts, references=articles["summary"])) / 20 == pytest.approx(after["eval_rouge"])
    key = "Ann won the race today."
    assert key in summarizer("Bo lost a match in the city. " * 1430 + key).text


@pytest.mark.parametrize("lora", [None, LoraConfig(r=2)])
def test_a_saved_model_or_adapter_gives_the_same_scores(build, articles, tmp_path, lora):
    trainer = build(trainer={"peft_config": lora}, learning_rate=0.1, max_sentences=8, max_words=15)
    trainer.train()
    trainer.save_model()
    assert (tmp_path / "out/adapter_model.safetensors").exists() == bool(lora)
    loaded = Summarizer.from_pretrained(tmp_path / "out")
    batch = trainer.data_collator(trainer.train_dataset.to_list())
    expected = trainer.model.eval()(**batch).logits
    torch.testing.assert_close(loaded.extractor.model.eval()(**batch).logits, expected, atol=1e-4, rtol=1e-4)
    result = loaded(articles[5]["document"])
    assert 0 < len(result.text.split()) <= 15
    assert result.note == "The model reads only the first 8 of 12 sentences."
    again = build(str(tmp_path / "out"))
    assert (again.reading, again.selection) == (trainer.reading, trainer.selection)


@pytest.mark.parametrize("family", ["bert", "distilbert", "deberta-v2", "mpnet", "modernbert"])
def test_any_encoder_keeps_its_weights_and_loads_again(build, tokenizer, tmp_path, family):
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    ids = {"vocab_size": len(tokenizer), "pad_token_id": 1, "max_position_embeddings": 34}
    encoder = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **sizes, **ids))
    embeddings = encoder.get_input_embeddings().weight.clone()
    trainer = build(encoder, trainer={"processing_class": tokenizer})
    assert torch.equal(trainer.model.encoder.get_input_embeddings().weight, embeddings)
    weights = trained(trainer)
    trainer.save_model()
    torch.testing.assert_close(ExtractiveModel.from_pretrained(tmp_path / "out").state_dict(), weights)


def test_resuming_gives_the_unbroken_result(build, tmp_path):
    options = {"optim": "adamw_torch", "save_strategy": "steps", "save_steps": 2, "gradient_checkpointing": True}
    expected = trained(build(**options))
    resumed = trained(build(**options), resume_from_checkpoint=str(tmp_path / "out/checkpoint-2"))
    torch.testing.assert_close(resumed, expected)


def test_evaluation_follows_each_data_set(build, articles):
    trainer = build(trainer={"eval_dataset": articles})
    assert "eval_rouge" in trainer.evaluate()
    assert "test_rouge" not in trainer.predict(articles.select_columns(["document"])).metrics
    with pytest.raises(InputError, match="Row 20: `summary` is empty"):
        trainer.evaluate(articles.add_item({"id": "", "document": "Ann won.", "summary": ""}))


def test_a_users_labels_are_used_and_checked(build, articles, model_dir, encoder_dir):
    own = Dataset.from_list([{"text": "Ann won. Bo lost.", "sentence_labels": [False, True]}] * 2)
    trainer = build(data=own)
    assert trainer.data_collator(trainer.train_dataset.to_list())["labels"].tolist() == [[0, 1]] * 2
    assert trainer.predict(own.remove_columns("sentence_labels")).predictions.shape == (2, 2)
    wrong = label_sentences(articles).remove_columns("document_sentences").map(lambda _: {"sentence_labels": [1]})
    for call, message in [
        (lambda: build(data=wrong), "Row 0: `sentence_labels` must hold a number from 0 to 1 for each of its 7"),
        (lambda: build(data=articles.remove_columns("summary")), "no summary column"),
        (lambda: build(model_dir), "needs an encoder"),
        (lambda: build(window_tokens=99), "reads only 32"),
        (lambda: build(num_sentences=0), "at least 1"),
        (lambda: Summarizer(encoder_dir), "not an encoder-decoder"),
        (lambda: Summarizer(model_dir, extractor=encoder_dir), "has not been trained"),
    ]:
        with pytest.raises(InputError, match=message):
            call()

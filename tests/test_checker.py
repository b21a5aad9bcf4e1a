import math
from types import SimpleNamespace

import pytest
import tiny
import torch
import transformers

from hf_factsum import FactChecker, InputError
from hf_factsum.scorers import calibration, deberta, instructed
from hf_factsum.scorers.claims import SourceReader
from hf_factsum.scorers.entailment import Judgement
from hf_factsum.text.details import Details

SOURCE = "Ann won the race. Bo lost a match. Cid left the city. Dee saw a prize."


def test_a_named_model_gives_its_own_probability_and_the_weakest_sentence_counts(nli_dir):
    verdict = FactChecker("en", model=nli_dir).check(SOURCE, "Dee saw the prize. Bo lost. Ann won the race.")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(nli_dir)
    tokenizer = transformers.AutoTokenizer.from_pretrained(nli_dir)
    for sentence in verdict.sentences[:2]:
        with torch.no_grad():
            expected = model(**tokenizer(SOURCE, sentence.text, return_tensors="pt")).logits.softmax(1)[0, 1]
        assert sentence.score == pytest.approx(float(expected), abs=1e-5)
    evidence = [[SOURCE[start:end] for start, end in sentence.evidence] for sentence in verdict.sentences]
    assert evidence == [["Dee saw a prize."], ["Bo lost a match."], ["Ann won the race."]]
    assert verdict.sentences[2].score == 1
    assert verdict.score == min(sentence.score for sentence in verdict.sentences)


@pytest.mark.parametrize(
    ("sentence", "first", "log_odds"),
    [
        ("The race was won.", -2.0, 1 - 3 * 0.8 + 0.25 * -2 + 2 * 1.5),
        ("The race was won.", -5.0, 1 - 3 * 0.8 + 0.25 * -5 + 2 * 0.4 * -5),  # the second model is not asked
        ("The race in Brno", -2.0, 1 - 0.5 - 3 * 0.8 + 0.25 * -2 + 2 * 0.4 * -2),  # nor here
    ],
)
def test_the_default_combines_two_models_and_missing_details(monkeypatch, sentence, first, log_odds):
    answers = {calibration.LARGE_MODEL: Judgement(first, 0.8), calibration.INSTRUCTED_MODEL: Judgement(1.5, 0.0)}
    monkeypatch.setattr(FactChecker, "_entailment", lambda _, name: lambda pairs: [answers[name]] * len(pairs))
    monkeypatch.setitem(calibration.WEIGHTS, ("en", False), (1, -0.5, -3, 0.25, 2))
    [verdict] = FactChecker("en").check(SOURCE, sentence).sentences
    assert verdict.score == pytest.approx(1 / (1 + math.exp(-log_odds)))
    assert (verdict.contradicted, verdict.unsupported_spans) == (log_odds < 0, [(12, 16)] * ("Brno" in sentence))


@pytest.mark.parametrize("changes", [{}, {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}])
def test_the_first_answer_of_t5_equals_the_stock_pass(changes):
    model = tiny.model("t5", **changes)
    batch = tiny.batch(model)
    expected = model(**batch, decoder_input_ids=torch.zeros(5, 1, dtype=torch.long)).logits[:, 0, [3, 19, 2]]
    tokenizer = SimpleNamespace(encode=lambda text, **_: [{"Yes": 3, "It": 19, "No": 2}[text]])
    torch.testing.assert_close(instructed.FirstAnswer(model, tokenizer)(**batch), expected, atol=1e-4, rtol=1e-4)


def test_scores_depend_on_neither_batch_nor_order(nli_dir, data):
    checker, summaries, sources = FactChecker(model=nli_dir), data["summary"][:], data["document"][:]
    alone = [checker.check(*pair).score for pair in zip(sources, summaries, strict=True)]
    assert checker(summaries[::-1], sources[::-1])[::-1] == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize(
    ("source", "summary"), [*(("Ann won.", text) for text in ("", " ", "...", "?!")), ("...", "A")]
)
def test_without_words_nothing_is_supported(source, summary):
    assert FactChecker().score([summary], [source]) == {"factsum": [0], "supported": [0]}


@pytest.mark.parametrize("filler", ["The weather was mild. ", "the weather was mild "])
def test_evidence_is_found_anywhere_even_without_full_stops(filler):
    source = filler * 2000 + "Zdena sold 412 violins. " + filler * 500
    [claim] = SourceReader(source, "en").claims("412 violins were sold.")
    for spans in (claim.evidence, claim.nearest, claim.context):
        assert any("412 violins" in source[start:end] for start, end in spans)
        assert sum(end - start for start, end in spans) <= 1500


@pytest.mark.parametrize(
    ("lang", "source", "summary"),
    [
        ("cs", "Cenu dostal ppor. Novák. Pokutu dostal ppor. Svoboda.", "Cenu dostal ppor. Svoboda."),
        ("cs", "Anna hraje za 1. FC Slovácko. Petr hraje za 1. FK Příbram.", "Anna hraje za 1. FK Příbram."),
        ("en", "The prize went to Ald. Poe. The fine went to Ald. Day.", "The prize went to Ald. Day."),
        ("en", "Ann: Hi. I crashed the car.\nBo: Hi. I was at home.", "Bo: Hi. I crashed the car."),
        ("en", "It is not true that\nSmith stole the money.", "Smith stole the money."),
        ("en", "nobody says mr . smith stole it .", "smith stole it ."),
    ],
)
def test_pieces_of_sentences_do_not_count_as_copies(lang, source, summary):
    reader = SourceReader(source, lang)
    assert [claim.copied for claim in reader.claims(summary)] == [False]
    assert all(claim.copied for claim in reader.claims(source))


@pytest.mark.parametrize(
    "summary", ["1. Ann won the race.\n2. Bo lost a match.", "- Ann won the race\n* Bo lost a match"]
)
@pytest.mark.parametrize("lang", ["en", "cs"])
def test_list_markers_are_no_claims(summary, lang):
    assert [claim.copied for claim in SourceReader(SOURCE, lang).claims(summary)] == [True, True]


def test_a_label_can_be_named_and_a_mistaken_language_is(nli_dir):
    scores = [
        FactChecker("en", model=nli_dir, entailment_label=label)(["Bo won."], [SOURCE])[0]
        for label in (None, "not_entailment")
    ]
    assert sum(scores) == pytest.approx(1)
    with pytest.raises(InputError, match="code 'cs'"):
        FactChecker("cz")


def test_a_summary_without_full_stops_is_checked_to_its_end():
    claims = SourceReader(SOURCE, "en").claims("and so on " * 300 + "Zed")
    assert max(len(claim.text) for claim in claims) <= 600
    assert claims[-1].missing


@pytest.mark.parametrize(
    ("lang", "source", "sentence", "missing"),
    [
        ("en", "Ann Lee paid $1,200.50 for forty chairs on Monday.", "Lee paid 1200.5 for 40 chairs on Monday.", []),
        (
            "en",
            "Ann Lee paid for 40 chairs on Monday.",
            "Yesterday Bo Chan paid for 45 on Friday.",
            ["Bo Chan", "45", "Friday"],
        ),
        (
            "en",
            "ann lee counted 235, 000 in june",
            "Zelenka counted 235,000 in May, and Ann's may be right.",
            ["Zelenka", "May"],
        ),
        (
            "en",
            "Twenty-five paid two hundred, or $1,500,000.",
            "25 paid 200, or $1.5 million, not 2.5 million.",
            ["2.5"],
        ),
        (
            "en",
            "In China, 25 came from the United States.",
            "- Officials shouldn't count twenty-five Chinese in the US.",
            [],
        ),
        ("en", "Nine people came.", "At least ten people came.", ["ten"]),
        ("cs", "Přišel muž.", "Přišel ten muž.", []),
        ("en", "In Iran, Mark paid 1,200 at 0.125.", "In Iraq, Mary paid 200 at 125.", ["Iraq", "Mary", "200", "125"]),
        ("cs", "Byla nová a měla právo.", "Přijel Novák po Praze.", ["Novák", "Praze"]),
        ("en", "Ann Lee won in Leeds.", "ann lee didn't win in aberdeen.", ["aberdeen"]),
        (
            "cs",
            "Havlíček zaplatil v Praze 1 200 korun 3. března.",
            "Praha získala od Havlíčka v březnu 1200 korun.",
            [],
        ),
        ("cs", "Havlíček zaplatil v Praze 1 200 korun.", "Včera dal Novák v dubnu pět korun.", ["Novák", "dubnu pět"]),
    ],
)
def test_missing_names_numbers_and_dates(lang, source, sentence, missing):
    assert [sentence[start:end] for start, end in Details(source, lang).missing(sentence)] == missing


def test_a_fitted_threshold_is_saved_with_the_settings(tmp_path):
    checker = FactChecker("cs", fast=True).with_fitted_threshold([0.1, 0.2, 0.3, 0.9, 0.15], [0, 1, 1, 1, 0])
    assert checker.threshold == pytest.approx(0.175)
    checker.save_settings(tmp_path / "checker.json")
    assert FactChecker.load_settings(tmp_path / "checker.json") == checker
    with pytest.raises(InputError, match="some of each"):
        checker.with_fitted_threshold([0.1, 0.2], [1, 1])


@pytest.mark.parametrize("buckets", [8, -1])
def test_the_fast_deberta_pass_equals_the_stock_one(buckets):
    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 20, "max_position_embeddings": 32}
    positions = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["c2p", "p2c"]}
    config = transformers.DebertaV2Config(
        vocab_size=50,
        num_hidden_layers=3,
        num_attention_heads=2,
        initializer_range=0.5,
        position_buckets=buckets,
        **sizes,
        **positions,
    )
    torch.manual_seed(0)
    model = transformers.DebertaV2ForSequenceClassification(config).eval()
    assert deberta.supports(config)
    for lengths in ([32, 5, 17], [1], [9, 9]):
        ids, mask = (
            torch.randint(1, 50, (len(lengths), max(lengths))),
            torch.arange(max(lengths)) < torch.tensor(lengths)[:, None],
        )
        found = deberta.FastDeberta(model, 32)(ids, mask.long())
        torch.testing.assert_close(found, model(ids, mask.long()).logits, atol=1e-4, rtol=1e-4)

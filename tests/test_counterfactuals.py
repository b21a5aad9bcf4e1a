import logging
from random import Random

import pytest
import spacy
from datasets import Dataset

from hf_factsum import InputError, make_claims, make_counterfactuals, read_dataset


def variants(summary, document="Nothing.", lang="en", **options):
    """Every counterfactual that thirty seeds give. The seed follows the source, so spaces vary it."""
    data = Dataset.from_list([{"document": document + " " * n, "summary": summary} for n in range(30)])
    return set(make_counterfactuals(data, 1, lang=lang, **options)["counterfactual"]) - {None}


def test_the_papers_examples():
    assert variants("Her sister, shaneah, was dating lloyd.", kinds=["pronoun"]) == {
        "His sister, shaneah, was dating lloyd."
    }
    assert variants("Peter may have enough to spread around.") == {"Peter may not have enough to spread around."}
    source = "Andy died in 1996.12.1. His book came out in 2007. It was reprinted this week, and sold out on Friday."
    assert variants("Andy died in 1996.12.1.", source) == {"Andy died in 2007."}


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("The mayor won't resign.", {"The mayor will resign."}),
        ("The mayor can’t resign.", {"The mayor can resign."}),
        ("The mayor cannot resign.", {"The mayor can resign."}),
        ("The mayor can resign.", {"The mayor cannot resign."}),
        ("The bridge is not safe.", {"The bridge is safe."}),
        ("The bridge is not only old.", set()),
        ("Nobody was hurt.", set()),
        ("Police asked whether the bridge was safe.", set()),
        ("Both of them left.", {"Both of us left."}),
        ("Police thanked her.", {"Police thanked him."}),
        ("Police thanked her son.", {"Police thanked his son."}),
        ("She blamed herself.", {"He blamed herself.", "She blamed himself."}),
    ],
)
def test_grammar_is_kept(summary, expected):
    assert variants(summary) == expected


def test_a_swap_has_the_same_type_and_makes_the_summary_false():
    source = "John Smith met Mary Jones in Paris. Later Smith flew to Berlin. An Italian chef and a French cook came."
    assert variants("John Smith visited Paris.", source) == {"Mary Jones visited Paris.", "John Smith visited Berlin."}
    assert variants("A French cook came.", source + " Many Italian chefs left.") == {"An Italian cook came."}
    assert variants("Storms raged in France.", "France was hit. Roofs came off in Lyon.") == set()
    assert variants("Storms hit France.", "Storms hit Spain and France.") == set()
    numbers = "Police held 40 people, freed 12 people and fined 90 people."
    assert variants("Police held more than 40 people.", numbers) == {"Police held more than 90 people."}
    assert variants("Police held 40 or more people.", numbers) <= {"Police held 90 or more people."}
    assert variants("Ann won a fourth medal.", "Ann won a fourth medal, her 4th. Bo won a second one.") == {
        "Ann won a second medal."
    }
    assert variants("Police held up to 40 people.", numbers) == {"Police held up to 12 people."}


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("Vláda zákon schválila.", {"Vláda zákon neschválila."}),
        ("Most není bezpečný.", {"Most je bezpečný."}),
        ("Policie je zadržela.", {"Policie je nezadržela."}),
        ("Nikdo nebyl zraněn.", set()),
        ("Jednání v pondělí.", {"Jednání ve středu."}),
        ("Jednání 3. ledna.", {"Jednání 15. ledna.", "Jednání 3. března."}),
        ("Celkem 12 lidí.", {"Celkem 40 lidí."}),
        ("Návštěva v Praze.", {"Návštěva v Ostravě."}),
        ("Rozhovor s Janou Novou.", {"Rozhovor s Evou Černovou."}),
    ],
)
def test_czech_needs_no_parser(summary, expected):
    source = "Ve středu 15. března přijelo 40 lidí a 3 psi. Byli v Ostravě a jeli do Brna, a to s Evou Černovou."
    assert variants(summary.replace("Praze", "Opavě"), source, "cs") == expected


@pytest.fixture(scope="module", params=["en", "cs"])
def sample(request):
    return read_dataset(f"sample:{request.param}").select(range(40))


def test_every_span_points_at_its_characters(sample):
    positive = make_counterfactuals(sample, 0, all_arcs=True, true_arcs=None)
    made = make_counterfactuals(sample, 1, max_edits=3, all_arcs=True, true_arcs=None, false_arcs=None)
    assert sum(made["uncorruptible"]) < 15
    for row, original in zip(made, positive, strict=True):
        summary, text = row["summary"], row["counterfactual"]
        assert (text is None) == row["uncorruptible"] == (not row["edits"])
        assert text != summary
        for edit in row["edits"]:
            assert summary[edit["start"] : edit["end"]] == edit["old"] != edit["new"]
            assert text[edit["new_start"] : edit["new_end"]] == edit["new"]
            assert edit["kind"] != "entity" or edit["new"].split()[-1] in row["document"]
        for arc, before in zip(row["arcs"], original["arcs"], strict=True):
            same = all((text or summary)[slice(*arc[k])] == summary[slice(*before[k])] for k in ("dependent", "head"))
            assert same == arc["factual"]


def test_rows_depend_on_neither_order_nor_processes(sample):
    made = make_counterfactuals(sample).to_list()
    order = Random(0).sample(range(len(sample)), len(sample))
    assert make_counterfactuals(sample.select(order), num_proc=2).to_list() == [made[row] for row in order]
    assert make_counterfactuals(sample, seed=1).to_list() != made
    assert 10 <= sum(bool(row["edits"]) or row["uncorruptible"] for row in made) <= 30


def test_arcs_are_capped_and_pass_over_prepositions():
    data = Dataset.from_dict(
        {"document": ["Ann Lee left in 1999 and came in 2007."], "summary": ["Andy died in 1999."]}
    )
    [row] = make_counterfactuals(data, 1, kinds=["date"], all_arcs=True, lang="en")
    words = [[row["counterfactual"][slice(*arc[k])] for k in ("dependent", "head")] for arc in row["arcs"]]
    assert (words, [arc["factual"] for arc in row["arcs"]]) == ([["Andy", "died"], ["2007", "died"]], [True, False])
    for row in make_counterfactuals(read_dataset("sample:en").select(range(9)), 1, true_arcs=2, false_arcs=1):
        truths = [arc["factual"] for arc in row["arcs"]]
        assert truths.count(True) <= 2 and truths.count(False) <= 1


def test_what_cannot_be_corrupted_stays_positive_and_is_counted(caplog):
    data = Dataset.from_dict({"document": ["Rain fell."] * 3, "summary": ["Rain fell.", None, "He fell."]})
    with caplog.at_level(logging.INFO, "hf_factsum"):
        made = make_counterfactuals(data, 1, lang="en")
    assert made["counterfactual"] == [None, None, "She fell."]
    assert "Corrupted 1 of 3 summaries. 2 more could not be" in caplog.text


def test_a_row_of_doubtful_language_takes_the_datas():
    rows = [*read_dataset("sample:en").select(range(3)), {"document": "Amanda: Hi Tom, ok? Tom: ok! Amanda: lol"}]
    data = Dataset.from_list([{"document": row["document"], "summary": "She greeted Tom."} for row in rows])
    assert make_counterfactuals(data, 1, kinds=["pronoun"])["counterfactual"] == ["He greeted Tom."] * 4


def test_any_pipeline_can_be_named(tmp_path):
    pipeline = spacy.blank("de")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "LOC", "pattern": name} for name in ("Bonn", "Kiel")])
    pipeline.to_disk(tmp_path)
    source = "Bonn liegt am Rhein. Kiel nicht."
    assert variants("Bonn liegt am Rhein.", source, "de", spacy_model=str(tmp_path)) == {"Kiel liegt am Rhein."}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spacy_model": "de_core_news_lg"}, "python -m spacy download de_core_news_lg"),
        ({"lang": "de"}, "need a spaCy pipeline"),
        ({"negative_share": 1.5}, "from 0 to 1"),
        ({"kinds": ["pronouns"]}, "Did you mean 'pronoun'"),
        ({"max_edits": 0}, "at least 1"),
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises(InputError, match=message):
        make_counterfactuals(data, **options)


def test_claims_come_in_pairs(sample):
    renamed = sample.select(range(12)).rename_column("summary", "claim")
    claims = make_claims(renamed, ["source", "reference"], summary_column="claim").to_list()
    assert len(claims) > 24
    for true, false in zip(claims[::2], claims[1::2], strict=True):
        assert (true["label"], false["label"]) == (1, 0)
        assert (true["document"], true["kind"]) == (false["document"], false["kind"])
        assert true["summary"] in true["document"] and false["summary"] not in false["document"]
        assert all(arc["factual"] for arc in true["arcs"])
    assert {claim["document"] for claim in claims} & set(sample["summary"])

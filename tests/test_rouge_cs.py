import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, fasttext

from hf_factsum import InputError, get_scorer
from hf_factsum.scorers.rouge_cs import _paired_total

# Cosines: auto and vůz 0.8, auto and kolo 0.28, jet and jít 0.6.
VECTORS = {
    "auto": [1, 0, 0, 0],
    "vůz": [0.8, 0.6, 0, 0],
    "kolo": [0.28, 0.96, 0, 0],
    "jet": [0, 0, 1, 0],
    "jít": [0, 0, 0.6, 0.8],
}


def scores(summary, reference, **options):
    scorer = get_scorer("rouge_cs", **{"vectors": VECTORS, "threshold": 0.5} | options)
    return [values[0] for values in scorer.score([summary], references=[reference]).values()]


@pytest.mark.parametrize(
    ("summary", "reference", "expected"),
    [
        ("Auta jela.", "A to auto jede", [1, 1, 0, 0]),  # stop words go, forms do not matter
        ("Vůz jede.", "Auto jede.", [0.9, 0.9, 0, 0]),
        ("Kolo jede.", "Auto jede.", [(1 - 0.28) / 2, 0.64, 0, 0]),  # under the threshold
        ("Auto nejede.", "Auto jede.", [0, -1, 0, 0]),
        ("Auto nejde.", "Auto jede.", [0.2, -0.8, 0, 0]),  # a negated synonym
        ("Nebyl doma.", "Byl doma.", [0, -1, 0, 0]),
        ("Ceny klesly.", "Ceny vzrostly.", [0, -1, 0, 0]),
        ("Ceny neklesly.", "Ceny vzrostly.", [1, 1, 0, 0]),
        ("Pět aut", "5 aut", [1, 1, 0, 0]),
        ("6 aut", "5 aut", [0.5, -0.5, 0, 0]),
        ("auto auto auto", "auto", [0.5, 0, 0, 0]),  # a repeat earns its match once
        ("Červené auto jelo rychle domů", "červená auta jedou rychle domů", [1, 1, 1, 1]),
        ("...", "auto", [0, 0, 0, 0]),
    ],
)
def test_by_hand(summary, reference, expected):
    assert scores(summary, reference) == pytest.approx(expected, abs=1e-6)


def test_a_users_antonyms(tmp_path):
    (tmp_path / "pairs.txt").write_text("auto;Kolo\r\n\r\n", encoding="utf-8-sig")
    assert (
        scores("kolo", "auto", antonyms=tmp_path / "pairs.txt")[0]
        == scores("kolo", "auto", antonyms=[("kola", "auta")])[0]
        == -1
    )
    with pytest.raises(InputError, match="pairs of words"):
        scores("kolo", "auto", antonyms=["kolo", "auto"])


def test_vectors_from_files_and_from_an_encoder(tmp_path, encoder_dir):
    table = KeyedVectors(4)
    table.add_vectors(list(VECTORS), list(VECTORS.values()))
    for name in ("a.vec", "a.bin", "a.vec.gz"):
        table.save_word2vec_format(str(tmp_path / name), binary=name == "a.bin")
        assert scores("vůz", "auto", vectors=str(tmp_path / name))[0] == pytest.approx(0.8)
    model = FastText([list(VECTORS)], vector_size=4, min_count=1, bucket=50, workers=1, seed=2)
    fasttext.save_facebook_model(model, str(tmp_path / "fast.bin"))
    expected = max(0, model.wv.similarity("auto", "autobus"))
    assert scores("autobus", "auto", vectors=tmp_path / "fast.bin", threshold=0)[0] == pytest.approx(
        expected, abs=1e-5
    )
    assert 0 < scores("race", "match", vectors=encoder_dir, threshold=0, lang="en")[0] < 1


@pytest.mark.parametrize("seed", range(30))
def test_pairing_equals_taking_the_best_pair_left(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 9, 2)
    strength, against = random.integers(0, 5, shape) / 4, random.random(shape) < 0.3
    expected, rows, columns = 0, set(), set()
    for row, column in sorted(np.ndindex(*shape), key=lambda cell: (-strength[cell], against[cell])):
        if row not in rows and column not in columns:
            expected += -strength[row, column] if against[row, column] else strength[row, column]
            rows, columns = rows | {row}, columns | {column}
    assert _paired_total(strength, against) == expected

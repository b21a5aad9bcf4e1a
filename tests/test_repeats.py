from random import Random

import pytest
import torch
from datasets import Dataset
from transformers import AutoTokenizer

from hf_factsum import compare
from hf_factsum.seq2seq.rules import NoRepeatedPhrases
from hf_factsum.training.decoding import _word_starts

SMALL = {"num_beams": 1, "max_source_tokens": 12, "max_new_tokens": 6}


def banned(rule, ids, size):
    return set(rule(torch.tensor([ids]), torch.zeros(1, size))[0].isinf().nonzero()[:, 0].tolist())


def test_it_bans_what_a_plain_search_over_words_bans():
    random, starts, total = Random(0), [False, True, True, False], 0
    for _ in range(600):
        ids, words = [0], [(0,)]
        for word in random.choices([(1,), (2,), (1, 3), (1, 3, 3)], [4, 3, 2, 1], k=random.randint(0, 25)):
            ids += word
            words.append(word)
        followers = [words[end] for end in range(3, len(words)) if words[end - 3 : end] == words[-3:]]
        expected = {word[0] for word in followers if len(word) == 1}
        assert banned(NoRepeatedPhrases(torch.tensor(starts)), ids, 4) == expected
        total += len(expected)
    assert total > 50


@pytest.mark.checkpoint
@pytest.mark.parametrize("name", ["google/flan-t5-small", "facebook/bart-large-cnn"])
def test_a_name_may_recur_but_a_phrase_may_not(name):
    tokenizer = AutoTokenizer.from_pretrained(name)
    rule = NoRepeatedPhrases(_word_starts(tokenizer))

    def allowed(text):
        ids = tokenizer.encode(text, add_special_tokens=False)
        return all(ids[end] not in banned(rule, ids[:end], len(tokenizer)) for end in range(1, len(ids)))

    assert allowed("So #Person1# and #Person2# met. #Person1# and #Person2# thank Kvitova, and Kvitova thanks them.")
    assert allowed("Sales rose by about 4.5% and costs rose by about 4.7% as Ann went to Zagreb or went to Zanzibar.")
    assert not allowed("So Kvitova won the race today. Then Kvitova won the race today.")


def test_compare_stops_a_loop_unless_told_otherwise(model, tokenizer, tmp_path):
    model.final_logits_bias[0, tokenizer.convert_tokens_to_ids("won")] = 100
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path)

    def written(**options):
        data, judge = Dataset.from_dict({"document": ["ann won ."]}), lambda summaries, *_: [1.0] * len(summaries)
        found = compare(data, {"it": tmp_path}, judge=judge, **SMALL | options)
        return found.summaries["it"][0].split()

    assert written(no_repeat_ngram_size=0)[:5] == ["won"] * 5
    assert written(no_repeat_ngram_size=0, no_repeated_phrases=True) == written()  # as the table states it
    assert written()[:4] == ["won"] * 4 != written()[1:5]

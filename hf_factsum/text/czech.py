"""What ROUGE-CS needs to know about Czech. The lists are of lemmas."""

from functools import lru_cache
from typing import NamedTuple

import simplemma

# Function words only. Negation, numbers and prepositions with a meaning of their own (bez, proti) carry facts.
_STOP_WORDS = """
a aby ale anebo až by být co což či do i já jak jako jaký jeho jejich její jen jenž ještě již k kde kdo kdy když ke
který ku mezi mít můj my na náš nebo neboť než o od ode on ona oni ono pak po podle pokud pro proto protože při s se
si svůj tak také takový taky takže tam tedy ten tento tu tvůj ty u už v váš ve však vy z za zda zde ze že
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
_ANTONYMS = """
růst/klesat růst/pokles vzrůst/klesnout stoupnout/klesnout stoupat/klesat nárůst/pokles zvýšit/snížit
zvyšovat/snižovat zvýšení/snížení zvětšit/zmenšit zdražit/zlevnit zlepšit/zhoršit zrychlit/zpomalit posílit/oslabit
prodloužit/zkrátit přibýt/ubýt přidat/ubrat vyhrát/prohrát zvítězit/prohrát výhra/prohra vítězství/porážka zisk/ztráta
získat/ztratit najít/ztratit příjem/výdaj přebytek/schodek dovoz/vývoz koupit/prodat nákup/prodej otevřít/zavřít
otevřít/uzavřít začít/skončit začínat/končit zahájit/ukončit začátek/konec založit/zrušit postavit/zbourat
vzniknout/zaniknout schválit/zamítnout schválit/odmítnout přijmout/odmítnout povolit/zakázat potvrdit/popřít
přiznat/popřít souhlasit/odmítnout odsoudit/osvobodit zadržet/propustit chválit/kritizovat přijít/odejít přijet/odjet
narodit/zemřít přežít/zemřít přežít/zahynout život/smrt živý/mrtvý válka/mír útok/obrana přítel/nepřítel pravda/lež
muž/žena velký/malý vysoký/nízký dlouhý/krátký široký/úzký silný/slabý těžký/lehký rychlý/pomalý drahý/levný
bohatý/chudý dobrý/špatný nový/starý mladý/starý teplý/studený plný/prázdný zdravý/nemocný první/poslední
minulý/příští kladný/záporný pozitivní/negativní veřejný/soukromý domácí/zahraniční levý/pravý sever/jih severní/jižní
východ/západ východní/západní léto/zima den/noc ráno/večer většina/menšina maximum/minimum více/méně hodně/málo
dobře/špatně brzy/pozdě často/zřídka vždy/nikdy všechen/žádný nad/pod
"""
ANTONYMS = tuple(tuple(pair.split("/")) for pair in _ANTONYMS.split())


class Term(NamedTuple):
    lemma: str
    negated: bool


@lru_cache(maxsize=2**17)
def term(word: str, lang: str) -> Term:
    """The lemma of a lower-cased word, apart from Czech's negation prefix, which simplemma drops from verbs."""
    lemma = simplemma.lemmatize(word, lang).lower()
    if lang != "cs" or not word.startswith("ne") or lemma == "nemocný":  # ill, not powerless
        return Term(lemma, False)
    if word == "není":
        return Term("být", True)
    rest = word[2:]
    if len(rest) > 1 and simplemma.is_known(rest, lang):
        positive = simplemma.lemmatize(rest, lang).lower()
        # `nemoc` and `nerv` are words of their own; a noun's `ne` is mostly part of it.
        if (
            lemma == positive
            or not simplemma.is_known(word, lang)
            or (lemma == "ne" + positive and lemma[-1] in "ýíět")
        ):
            return Term(positive, True)
    return Term(lemma, False)

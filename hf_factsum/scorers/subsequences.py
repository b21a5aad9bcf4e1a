"""ROUGE-Lsum's union of longest common subsequences, for all lines of a target at once.

The target is one integer with a bit for each word, and a zero bit before each line, which stops carries. Bit `i` of a
column is 0 where the table of lengths grows at word `i` (Hyyrö, 2004).
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def union_words(target: Sequence[str], lines: list[list[str]]) -> Counter[str]:
    """The words of `target` that lie on their own line's longest common subsequence with one of `lines`.

    `target` has a line break before each of its lines. Among equal subsequences, it chooses as `rouge_score` does.
    """
    places: dict[str, int] = {}
    for place, word in enumerate(target):
        places[word] = places.get(word, 0) | 1 << place
    size, breaks = len(target) // 8 + 1, places.pop("\n")
    real = (1 << len(target)) - 1 - breaks

    def mirrored(bits: int) -> int:
        return int.from_bytes(bits.to_bytes(size, "little").translate(_MIRRORED), "big")

    # The way back runs from each line's end to its start, and a carry only runs upwards: hence the mirror.
    ends, union = mirrored((breaks | 1 << len(target)) >> 1), 0
    for line in lines:
        column, steps = real, []
        for word in line:
            if matches := places.get(word, 0):
                found = column & matches
                column = ((column + found) | (column - found)) & real
                steps.append((mirrored(column & ~matches), mirrored(matches)))
            elif steps and steps[-1][1]:  # several words without a match do what one does
                steps.append((mirrored(column), 0))
        rows = ends
        for passed, matches in reversed(steps):
            rows = (passed + rows) & ~passed  # on to each line's next match, or to where its length grows
            union |= rows & matches
            rows += rows & matches
    return Counter(compress(target, map("1".__eq__, f"{union:0{8 * size}b}")))

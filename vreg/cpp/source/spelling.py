"""Which of the vendor's names an unknown one may be a misspelling of."""

import difflib
import functools
import re
from pathlib import Path

from vreg import lacking
from vreg.ascendc.table import CALLS
from vreg.emit.table import TABLE

INCLUDE = Path(__file__).parents[1] / "include"
COMMENT = re.compile(r"//.*")
# Constants such as MTE2_V and B16 differ from each other by too little.
SPELT_OUT = re.compile(r"\b(?:[A-Z]+[a-z]|asc_)\w{2,}")
MOST_SLIPS = 2  # letters that are missing or extra; a wrong letter, or two that are swapped, is both


@functools.cache
def _known() -> list[str]:
    headers = [*INCLUDE.glob("interface/*.h"), INCLUDE / "c_api.h", INCLUDE / "stand_ins.h"]
    texts = [COMMENT.sub("", each.read_text()) for each in headers]
    names = [*TABLE, *(name for _, name in CALLS), *(x for each in lacking.NAMES.values() for x in each)]
    return sorted(set(SPELT_OUT.findall(" ".join([*texts, *names]))))


def slips(name: str, meant: str) -> int:
    shared = difflib.SequenceMatcher(None, name.lower(), meant.lower()).get_matching_blocks()
    return len(name) + len(meant) - 2 * sum(block.size for block in shared)


@functools.cache
def nearest(name: str) -> str | None:
    if name in _known():
        return None
    close = [each for each in _known() if abs(len(each) - len(name)) <= MOST_SLIPS]
    best = min(close, key=lambda each: (slips(name, each), sorted(each) != sorted(name)), default=None)
    return best if best and slips(name, best) <= min(MOST_SLIPS, len(name) // 2) else None

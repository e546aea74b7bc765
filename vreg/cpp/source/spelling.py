"""Which of the vendor's names an unknown one may be a misspelling of."""

import difflib
import functools
import re
from pathlib import Path

from vreg.ascendc.table import CALLS
from vreg.emit.table import TABLE

INTERFACE = Path(__file__).parents[1] / "include" / "interface"
COMMENT = re.compile(r"//.*")
# Constants such as MTE2_V and B16 differ from each other by too little.
MIXED_CASE = re.compile(r"\b[A-Z]+[a-z]\w{2,}")


@functools.cache
def _known() -> list[str]:
    texts = [COMMENT.sub("", each.read_text()) for each in INTERFACE.glob("*.h")]
    return sorted(set(MIXED_CASE.findall(" ".join([*texts, *TABLE, *(name for _, name in CALLS)]))))


def has_letters_swapped(name: str, meant: str) -> bool:
    """Two letters side by side. Other slips can give a real name: Add and Adds, SoftMax and Softmax."""
    return name != meant and any(
        meant == name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in range(len(name) - 1)
    )


@functools.cache
def nearest(name: str) -> str | None:
    if name in _known():
        return None
    swapped = [each for each in _known() if len(each) == len(name) and has_letters_swapped(name, each)]
    return next(iter(swapped or difflib.get_close_matches(name, _known(), 1, cutoff=0.88)), None)

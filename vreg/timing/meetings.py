"""Pairs the signals that cores send each other with the waits that they end."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator

import numpy as np

from vreg.state import trace
from vreg.state.codes import Stop

# What kind of signal it is, its key, the pair of cores that it joins, and which one of those it is.
Name = tuple[int, int, int, int]


class Meetings:
    """A meeting is one round of signals. Its number is the same for every core that signals or waits."""

    def __init__(self, blocks: int) -> None:
        self._blocks = blocks
        self._numbers: dict[Name, int] = {}

    def numbered(self, block: int, pieces: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """A block's events. Each SIGNAL and AWAIT now has its meeting, and how many signals that takes."""
        rounds: Counter[tuple[int, int]] = Counter()
        sent: defaultdict[int, deque[tuple[int, int]]] = defaultdict(deque)
        latest = 0, 0
        for events in pieces:
            for at in np.flatnonzero((events["kind"] == trace.SIGNAL) | (events["kind"] == trace.AWAIT)):
                event, _, _, key, kind = events[at].item()
                if kind == Stop.WAIT:  # a counter rises only once its own core has signalled too
                    latest = sent[key].popleft()
                elif event == trace.SIGNAL or kind == Stop.TAKE:
                    rounds[kind, key] += 1
                    latest = self._meeting(kind, key, block, rounds[kind, key])
                    if kind in (Stop.SET_FOR_ALL, Stop.SET_FOR_PAIR):
                        sent[key].append(latest)
                events["first"][at], events["second"][at] = latest
            yield events

    def _meeting(self, kind: int, key: int, block: int, count: int) -> tuple[int, int]:
        name = Stop.PUT if kind == Stop.TAKE else kind, key, block // 2 * (kind == Stop.SET_FOR_PAIR), count
        sizes: dict[int, int] = {Stop.MEET: key, Stop.SET_FOR_ALL: self._blocks, Stop.SET_FOR_PAIR: 2}
        return self._numbers.setdefault(name, len(self._numbers)), sizes.get(kind, 1)

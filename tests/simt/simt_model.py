"""Random SIMT programs, as Python source, and a slow model that runs them one thread after another.

The model keeps every access, and compares all pairs. It shares no code with vreg.
"""

import itertools
import random
from collections import defaultdict
from typing import NamedTuple

SIZE = 256
ARRAYS = ("a", "b", "tile")


def expression(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(["t", "u", "v", "me", "p", "q", str(rng.randrange(9))])
    x, y = expression(rng, depth - 1), expression(rng, depth - 1)
    forms = [
        "({} + {})",
        "({} - {})",
        "({} ^ {})",
        "({} * {} & 1023)",
        "({} // (1 + ({} & 7)))",
        "min({}, {})",
    ]
    return rng.choice(forms).format(x, y)


def index(rng, array):
    """Usually the thread's own element. `wild` chooses at run time whether the others are used."""
    own = "t" if array == "tile" else "me"
    if rng.random() < 0.6:
        return own
    other = rng.choice([f"({own} + p) % {SIZE}", f"{expression(rng)} % {SIZE}", f"{own} ^ 1", f"{own} * q"])
    return f"({other} if wild >> {rng.randrange(8)} & 1 else {own})"


def statements(rng, depth, in_loop=False, is_uniform=True):
    for _ in range(rng.randrange(2, 5)):
        roll, array, name = rng.random(), rng.choice(ARRAYS), rng.choice("uv")
        if depth and roll < 0.35:
            uniform = rng.random() < 0.4
            limit = rng.choice("pq") if uniform else expression(rng)
            is_loop = roll < 0.18
            yield f"for k{depth} in range({limit} & 3):" if is_loop else f"if {limit} & 1:"
            inner = in_loop or is_loop, is_uniform and uniform and not is_loop
            yield from (f"    {line}" for line in statements(rng, depth - 1, *inner))
            if not is_loop and rng.random() < 0.5:
                yield "else:"
                yield from (f"    {line}" for line in statements(rng, depth - 1, *inner))
        elif roll < 0.45 and in_loop:
            yield f"if {expression(rng)} & 3 == 0: {rng.choice(['break', 'continue'])}"
        elif roll < 0.5 and is_uniform:
            yield "BARRIER"
        elif roll < 0.65:
            yield f"{name} = ({name} + {array}.GetValue({index(rng, array)})) & 4095"
        elif roll < 0.8:
            yield f"{array}.SetValue({index(rng, array)}, {expression(rng)} & 4095)"
        elif roll < 0.87:
            yield f"Simt.AtomicAdd(counts + {expression(rng)} % 8, {expression(rng)} & 255)"
        else:
            yield f"{name} = {expression(rng)} & 4095"


def source(seed):
    rng = random.Random(seed)
    lines = ["me = Simt.blockIdx.x * Simt.blockDim.x + t", "u, v = p, t", "tile.SetValue(t, t)", "BARRIER"]
    for _ in range(2):
        lines += [*statements(rng, 3), "BARRIER"]
    lines += ["b.SetValue(me, u * 4096 + v + tile.GetValue(t))"]
    head = "def thread(a, b, tile, counts, p, q, wild):\n    t = Simt.threadIdx.x\n"
    return head + "".join(f"    {line}\n" for line in lines)


class Access(NamedTuple):
    core: int
    thread: int
    interval: int
    line: int
    value: int | None  # None for a read


def is_ordered(x, y):
    return x.core == y.core and (x.thread == y.thread or x.interval != y.interval)


class Verdict(Exception):
    pass


class Memory:
    def __init__(self, model, values, start=0):
        self.model, self.values, self.start = model, values, start
        self.accesses = defaultdict(list)

    def __add__(self, offset):
        return Memory(self.model, self.values, offset)

    def note(self, at, value):
        if not 0 <= at < len(self.values):
            self.model.verdicts.add("OutOfBounds")
            raise Verdict
        self.accesses[at].append(Access(*self.model.who, self.model.running.gi_frame.f_lineno, value))

    def GetValue(self, at):
        self.note(at, None)
        if self.values[at] is None:
            self.model.verdicts.add("UninitializedRead")
            raise Verdict
        return self.values[at]

    def SetValue(self, at, value):
        self.note(at, value)
        self.values[at] = value

    def reads_back(self, accesses, x, y):
        """Whether the read follows a store, and every store that is in no order with it has that value."""
        read = x if x.value is None else y
        stores = [(at, each) for at, each in enumerate(accesses) if each.value is not None]
        own = [each for at, each in stores if at < accesses.index(read) and is_ordered(each, read)]
        others = {each.value for _, each in stores if not is_ordered(each, read)}
        return bool(own) and others == {own[-1].value}

    def judge(self):
        pairs = ((each, *pair) for each in self.accesses.values() for pair in itertools.combinations(each, 2))
        for each, x, y in pairs:
            if is_ordered(x, y):
                continue
            if (x.value is None) != (y.value is None):
                self.model.verdicts.add("read back" if self.reads_back(each, x, y) else "Race")
            elif x.value != y.value:
                self.model.verdicts.add("any winner" if x.line == y.line else "two values")


class Axis(NamedTuple):
    x: int


class Model:
    """It stands in for `Simt`."""

    def __init__(self, text, cores, threads, a, b, counts, *scalars):
        scope = {"Simt": self}
        exec(text.replace("BARRIER", "yield"), scope)
        self.verdicts, self.blockDim = set(), Axis(threads)
        shared = [Memory(self, values) for values in (a, b, counts)]
        for core in range(cores):
            tile, self.blockIdx = Memory(self, [None] * SIZE), Axis(core)
            alive = {t: scope["thread"](*shared[:2], tile, shared[2], *scalars) for t in range(threads)}
            for interval in itertools.takewhile(lambda _, alive=alive: alive, itertools.count()):
                for t, self.running in list(alive.items()):
                    self.who, self.threadIdx = (core, t, interval), Axis(t)
                    try:
                        next(self.running)
                    except (StopIteration, Verdict):
                        del alive[t]
            tile.judge()
        for each in shared:
            each.judge()

    def AtomicAdd(self, address, value):
        address.values[address.start] += value

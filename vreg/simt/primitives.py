"""What each marker of `vreg.simt.thread` means for a warp. Each function has its marker's name."""

from vreg.runtime import printing, simt_memory, simt_warps
from vreg.simt import runs
from vreg.simt.text import NUMBERS, Text, Value, lanes_of, size_of
from vreg.state.simt import LANES, MAX_THREADS, Kind

INTS = lanes_of("i32")
UNDEFINED = 0xCDCD_CDCD_CDCD_CDCD
# For each reduction: how two lanes combine, and what an inactive lane holds.
REDUCTIONS = {
    ("add", "i64"): ("add", "0"),
    ("max", "i64"): ("@llvm.smax", str(-(2**63))),
    ("min", "i64"): ("@llvm.smin", str(2**63 - 1)),
    ("add", "float"): ("fadd", "-0.0"),
    ("max", "float"): ("@llvm.maxnum", "0x7FF8000000000000"),
    ("min", "float"): ("@llvm.minnum", "0x7FF8000000000000"),
}


def _put(t: Text, field: str, value: Value) -> None:
    t.do(f"store {t.wide(value)}, ptr {t.field(field)}, align 64")


def _take(t: Text, address: str, like: Value) -> Value:
    pointer = t.let(f"inttoptr i64 {address} to ptr")
    return like._replace(text=t.let(f"load {like.held}, ptr {pointer}, align 1"))


def _may_be_run(t: Text, word: Value, type_: str, align: Value) -> bool:
    """Outside loops the short cut is not worth its compile time."""
    return t.in_loop and word.varies and align.text == str(size_of(type_))


def thread(t: Text, type_: str, _: str) -> Value:
    first = Value(t.let("trunc i64 %first to i32"), "i32")
    return Value(t.let(f"add {t.wide(first)}, {NUMBERS}"), type_, True)


def index(t: Text, type_: str, _: str, axis: Value) -> Value:
    at = t.let(f"add i64 %first, {int(axis.text) * MAX_THREADS}")
    pointer = t.let(f"getelementptr i32, ptr {t.field('indices')}, i64 {at}")
    return Value(t.let(f"load {INTS}, ptr {pointer}, align 4"), type_, True)


def local(t: Text, type_: str, _: str, word: Value) -> Value:
    return t.spread(word)


def load(t: Text, type_: str, _: str, word: Value, site: Value, align: Value, kind: Value) -> Value:
    common = t.mask_word(), site.text, size_of(type_), align.text
    if not word.varies:
        return _take(t, t.native(simt_memory.load_one, *common, kind.text, word.text), Value("", type_))
    source, is_plain = t.slot("ptr"), int(kind.text) == Kind.READ

    def quickly(host: str) -> None:
        t.do(f"store ptr {host}, ptr {source}")
        if t.reads_flaws:
            _put(t, "flaws", Value("0", type_))

    def slowly() -> None:
        _put(t, "words", word)
        found = t.native(simt_memory.load if is_plain else simt_memory.poll, *common)
        t.do(f"store ptr {t.let(f'inttoptr i64 {found} to ptr')}, ptr {source}")

    if is_plain and _may_be_run(t, word, type_, align):
        runs.access(t, word, site, size_of(type_), False, quickly, slowly)
    else:
        slowly()
    return Value(
        t.let(f"load {lanes_of(type_)}, ptr {t.let(f'load ptr, ptr {source}')}, align 1"), type_, True
    )


def flaws(t: Text, type_: str, variant: str, word: Value) -> Value:
    """Of the last load. All lanes read one word only outside their own variables."""
    if not word.varies:
        return Value(t.let(f"load {type_}, ptr {t.field('flaws')}") if variant == "shared" else "0", type_)
    return Value(t.let(f"load {lanes_of(type_)}, ptr {t.field('flaws')}, align 64"), type_, True)


def taint(t: Text, type_: str, _: str, bits: Value) -> None:
    _put(t, "flaws", bits)


def store(t: Text, type_: str, _: str, word: Value, site: Value, align: Value, value: Value) -> None:
    def quickly(host: str) -> None:
        t.do(f"store {t.wide(value)}, ptr {host}, align 1")
        t.do(f"store i64 1, ptr {t.field('progress')}")

    def slowly() -> None:
        _put(t, "words", word)
        _put(t, "values", value)
        t.native(simt_memory.store, t.mask_word(), site.text, size_of(value.type), align.text)

    if _may_be_run(t, word, value.type, align):
        runs.access(t, word, site, size_of(value.type), True, quickly, slowly)
    else:
        slowly()


def reach(t: Text, type_: str, _: str, word: Value, site: Value, size: Value, kind: Value) -> Value:
    _put(t, "words", word)
    hosts = t.native(simt_memory.scattered, t.mask_word(), site.text, size.text, size.text, kind.text)
    return _take(t, hosts, Value("", type_, True))


def reached(t: Text, type_: str, _: str, address: Value) -> None:
    """For the record of which code has run."""
    t.do(f"store i64 1, ptr {t.let(f'inttoptr {address} to ptr')}")


def say(t: Text, type_: str, _: str, number: Value, span_count: Value, site: Value, *words: Value) -> None:
    """Calls that differ only in these first three may have been merged, so they too have lanes."""
    rows = number, span_count, site, *words
    table = t.slot(f"[{len(rows)} x {lanes_of('i64')}]")
    for row, each in enumerate(rows):
        pointer = t.let(f"getelementptr i64, ptr {table}, i64 {row * LANES}")
        t.do(f"store {t.wide(each)}, ptr {pointer}, align 8")
    t.native(printing.say_in_warp, t.mask_word(), "%first", t.let(f"ptrtoint ptr {table} to i64"), len(words))


def barrier(t: Text, type_: str, _: str, site: Value) -> None:
    """A whole warp that joins others at their barrier needs no call."""
    missed = t.let(f"load i32, ptr {t.let('getelementptr i32, ptr ' + t.field('missed') + ', i64 %warp')}")
    absent = t.let(f"or i32 {missed}, {t.let(f'xor i32 {t.mask}, -1')}")
    is_other = t.let(f"icmp ne i64 {site.text}, {t.let('load i64, ptr ' + t.field('barrier_site'))}")
    with t.when(t.let(f"or i1 {is_other}, {t.any(absent)}"), is_rare=True):
        t.native(simt_warps.arrive, t.mask_word(), site.text)
    waiting = t.field("waiting")
    t.do(f"store i64 {t.let('or i64 %bit, ' + t.let(f'load i64, ptr {waiting}'))}, ptr {waiting}")
    t.do(f"store i64 1, ptr {t.field('progress')}")


def fence(t: Text, type_: str, _: str, site: Value) -> None:
    t.native(simt_warps.fence, t.mask_word(), site.text)


def ballot(t: Text, type_: str, _: str, vote: Value) -> Value:
    return Value(t.let(f"and {t.spread(vote)}, {t.mask}"), type_)


def shuffle(t: Text, type_: str, _: str, value: Value, source: Value) -> Value:
    poison = Value(str(UNDEFINED % 256 ** size_of(type_)), type_)
    held, vector = t.slot(lanes_of(type_)), lanes_of(type_)
    t.do(f"store {t.blend(t.mask, value, t.spread(poison))}, ptr {held}")
    lanes = t.let(f"and {INTS} {t.let(f'freeze {t.wide(source)}')}, splat (i32 {LANES - 1})")
    pointers = t.let(f"getelementptr {type_}, ptr {held}, {INTS} {lanes}")
    arguments = f"{lanes_of('ptr')} {pointers}, {lanes_of('i1')} splat (i1 true), {vector} poison"
    return Value(t.let(f"call {vector} @llvm.masked.gather({arguments})"), type_, True)


def reduce(t: Text, type_: str, operation: str, value: Value) -> Value:
    """A tree, in which lane i first meets lane i + 16."""
    combine, neutral = REDUCTIONS[operation, type_]
    rest, count = str(t.blend(t.mask, value, t.spread(Value(neutral, type_)))), LANES
    while count := count // 2:
        half = f"<{count} x {type_}>"
        orders = (", ".join(f"i32 {start + i}" for i in range(count)) for start in (0, count))
        x, y = (t.let(f"shufflevector {rest}, {rest}, <{count} x i32> <{each}>") for each in orders)
        call = f"call {half} {combine}({half} {x}, {half} {y})"
        rest = f"{half} {t.let(call if combine[0] == '@' else f'{combine} {half} {x}, {y}')}"
    return Value(t.let(f"extractelement {rest}, i32 0"), type_)

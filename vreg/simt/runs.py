"""The usual access, in the warp's own code: all lanes are active, and on consecutive elements.

Each load or store remembers the view that it last reached. Any other access, and so any fault, goes to
`vreg.runtime.simt_memory`.
"""

from collections.abc import Callable

from vreg.checks import simt_races
from vreg.native.structs import ctype
from vreg.simt.text import Text, Value, lanes_of
from vreg.state.simt import LANES, View

WORDS = lanes_of("i64")


def _require(t: Text, condition: str, otherwise: str) -> None:
    likely, following = t.let(f"call i1 @llvm.expect(i1 {condition}, i1 true)"), t.name()
    t.do(f"br i1 {likely}, label {following}, label {otherwise}")
    t.start(following)


def _is_run(t: Text, word: Value, first: str, size: int) -> str:
    steps = ", ".join(f"i64 {lane * size}" for lane in range(LANES))
    expected = t.let(f"add {t.wide(Value(first, 'i64'))}, <{steps}>")
    differences = t.let(f"xor {word}, {expected}")
    return t.let(f"icmp eq i64 {t.let(f'call i64 @llvm.vector.reduce.or({WORDS} {differences})')}, 0")


def access(
    t: Text,
    word: Value,
    site: Value,
    size: int,
    writes: bool,
    quickly: Callable[[str], None],
    slowly: Callable[[], None],
) -> None:
    """`quickly` gets a pointer to lane 0's element, when the access has been checked."""
    remembered, slow, checked, after = t.slot("ptr"), t.name(), t.name(), t.name()
    t.remembered.append(remembered)
    _require(t, t.let(f"icmp eq i32 {t.mask}, -1"), slow)
    view, first = t.let(f"load ptr, ptr {remembered}"), t.lane(word, "0").text

    def field(name: str) -> str:
        offset = getattr(ctype(View), name).offset
        return t.let(f"load i64, ptr {t.let(f'getelementptr i8, ptr {view}, i64 {offset}')}")

    offset = t.let(f"sub i64 {first}, {field('origin')}")
    room = t.let(f"call i64 @llvm.usub.sat(i64 {field('writable' if writes else 'size')}, i64 {offset})")
    _require(t, t.let(f"icmp uge i64 {room}, {LANES * size}"), slow)
    _require(t, t.let(f"icmp eq i64 {t.let(f'and i64 {first}, {size - 1}')}, 0"), slow)
    _require(t, _is_run(t, word, first, size), slow)
    with t.when(t.let(f"icmp ne i64 {field('shadow')}, 0")):
        note = simt_races.note_whole_write if writes else simt_races.note_whole_read
        is_noted = t.native(note, t.let(f"ptrtoint ptr {view} to i64"), site.text, offset, size)
        t.do(f"br i1 {t.let(f'icmp ne i64 {is_noted}, 0')}, label {checked}, label {slow}")
    t.go(checked)
    host = t.let(f"add i64 {offset}, {field('host')}")
    quickly(t.let(f"inttoptr i64 {host} to ptr"))
    t.do(f"br label {after}")
    t.start(slow)
    slowly()
    t.do(f"store ptr {t.let('load ptr, ptr ' + t.field('last_view'))}, ptr {remembered}")
    t.go(after)

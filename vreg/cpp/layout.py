"""How LLVM lays out types in memory on a 64-bit target, and the bytes of its constants."""

import functools
import re
import struct

from vreg.cpp.listing import split, typed
from vreg.faults import NotModelled

SIZES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "ptr": 8}
SEQUENCE = re.compile(r"[\[<](\d+) x (.*)[\]>]")


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


def element(type_: str) -> str | None:
    """The element type of an array or a vector."""
    sequence = SEQUENCE.fullmatch(type_)
    return sequence[2] if sequence else None


@functools.lru_cache(maxsize=1024)
def fields(type_: str) -> list[tuple[int, str]]:
    """A struct's fields with their offsets, and then its end."""
    packed, end, placed = type_.startswith("<"), 0, []
    for each in split(type_[1 + packed : -1 - packed]):
        start = end if packed else _round_up(end, alignment(each))
        placed.append((start, each))
        end = start + size(each)
    return [*placed, (end, "i8")]


def alignment(type_: str) -> int:
    if type_.startswith("["):
        return alignment(element(type_) or "")
    if type_.startswith("{"):
        return max(alignment(each) for _, each in fields(type_))
    return 1 if type_.startswith("<{") else size(type_)


def size(type_: str) -> int:
    if sequence := SEQUENCE.fullmatch(type_):
        return int(sequence[1]) * size(sequence[2])
    if type_.endswith(("}", "}>")):
        return _round_up(fields(type_)[-1][0], alignment(type_))
    if re.fullmatch(r"i\d+", type_):
        return 1 << ((int(type_[1:]) - 1) // 8).bit_length()
    if type_ not in SIZES:
        raise NotModelled(f"vreg does not model the type that LLVM calls {type_}")
    return SIZES[type_]


def stored_size(type_: str) -> int:
    """The bytes that a load or a store touches, which for an odd integer is less than its size."""
    return (int(type_[1:]) + 7) // 8 if re.fullmatch(r"i\d+", type_) else size(type_)


def encode(type_: str, text: str) -> bytes:
    nbytes = size(type_)
    if text in ("zeroinitializer", "undef", "poison", "null", "false"):
        return bytes(nbytes)
    if text.startswith('c"'):
        escapes = re.compile(rb"\\(?:\\|(\w\w))")
        return escapes.sub(lambda m: bytes.fromhex(m[1].decode()) if m[1] else b"\\", text[2:-1].encode())
    if text[0] in "[<{":
        depth = 1 + text.startswith("<{")
        data = b""
        for i, part in enumerate(split(text[depth:-depth])):
            data = data.ljust(0 if element(type_) else fields(type_)[i][0], b"\0") + encode(*typed(part))
        return data.ljust(nbytes, b"\0")
    if type_ in ("float", "double"):
        value = struct.unpack(">d", bytes.fromhex(text[2:].zfill(16)))[0] if "x" in text else float(text)
        return struct.pack("<f" if type_ == "float" else "<d", value)
    if number := re.fullmatch(r"inttoptr \((i64) (\S+) to ptr\)", text):
        return encode(*number.groups())
    if type_ == "ptr":
        raise NotModelled("vreg does not model a constant that holds an address")
    whole = 1 if text == "true" else int(text[3:], 16) if text.startswith("0x") else int(text)
    return (whole % 256**nbytes).to_bytes(nbytes, "little")

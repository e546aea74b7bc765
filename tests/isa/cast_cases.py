"""Every conversion that the vendor lists, and a way to run one on a list of codes."""

import functools

import numpy as np
from cast_reference import NUMPY, bits_of, code_type
from lane_rig import ONE, TWO, WRAPPING, Case, Kind, Rig

import vreg
from vreg import Reg

USUAL = "CAST_RINT CAST_ROUND CAST_FLOOR CAST_CEIL CAST_TRUNC"
EXACT, HIFLOAT = "UNKNOWN", "CAST_ROUND CAST_HYBRID"
# For each source: its targets, with a star on those that can saturate, and their rounding modes.
_LISTED = {
    "int4x2_t": {"int16_t half bfloat16_t": EXACT},
    "int8_t": {"int16_t int32_t half": EXACT},
    "uint8_t": {"uint16_t uint32_t half": EXACT},
    "int16_t": {"int4x2_t* uint8_t* int32_t uint32_t float": EXACT, "half": USUAL},
    "uint16_t": {"uint8_t* uint32_t": EXACT},
    "int32_t": {"uint8_t* int16_t* uint16_t* int64_t": EXACT, "float": USUAL},
    "uint32_t": {"uint8_t* int16_t* uint16_t*": EXACT},
    "int64_t": {"int32_t*": EXACT, "float": USUAL},
    **{source: {"bfloat16_t": EXACT} for source in ("fp4x2_e2m1_t", "fp4x2_e1m2_t", "fp8_e8m0_t")},
    **{source: {"float": EXACT} for source in ("fp8_e4m3fn_t", "fp8_e5m2_t")},
    "hifloat8_t": {"half float": EXACT},
    "half": {
        "int4x2_t* int8_t* uint8_t* int16_t* int32_t bfloat16_t": USUAL,
        "hifloat8_t*": HIFLOAT,
        "float": EXACT,
    },
    "bfloat16_t": {"int32_t* half* fp4x2_e2m1_t fp4x2_e1m2_t": USUAL, "fp8_e8m0_t float": EXACT},
    "float": {
        "int16_t* int32_t* int64_t* bfloat16_t*": USUAL,
        "half*": f"{USUAL} CAST_ODD",
        "hifloat8_t*": HIFLOAT,
        "fp8_e4m3fn_t* fp8_e5m2_t*": "CAST_RINT",
    },
}
PAIRS = {
    (source, target.rstrip("*")): (modes.split(), target.endswith("*"))
    for source, groups in _LISTED.items()
    for targets, modes in groups.items()
    for target in targets.split()
}


def element_type(name):
    return getattr(vreg, name) if "4x2" in name or name == "hifloat8_t" else NUMPY[name]


def ratio(source, target):
    return max(bits_of(source), bits_of(target)) // min(bits_of(source), bits_of(target))


def cast_case(source, target, mode, layout=0, sat="SAT", merge="ZEROING", paired=False):
    trait = Reg.CastTrait(
        Reg.RegLayout(layout), Reg.SatMode[sat], Reg.MaskMergeMode[merge], vreg.RoundMode[mode]
    )
    dst, src = (
        Kind(element_type(name), TWO if paired and "64" in name else ONE) for name in (target, source)
    )
    return Case(lambda dst, x, y, s, mask, c: Reg.Cast(dst, x, mask, trait=trait), (dst, src, src))


def variants(source, target):
    """(mode, layout, satMode) triples in which each choice of each option occurs."""
    modes, layouts = PAIRS[source, target][0], ratio(source, target)
    turns = range(max(len(modes), layouts))
    return [(modes[turn % len(modes)], turn % layouts, ("SAT", "NO_SAT")[turn % 2]) for turn in turns]


@functools.cache
def rig(source):
    targets = [target for each, target in PAIRS if each == source]
    return Rig(
        {(t, *options): cast_case(source, t, *options) for t in targets for options in variants(source, t)}
    )


def places(source, target, layout):
    """The lanes that a round reads and writes, counted in values; and the mask bit of each."""
    step = ratio(source, target)
    wide = np.arange(2048 // max(bits_of(source), bits_of(target)))
    narrow = wide // 2 * 8 + 2 * layout + wide % 2 if "4x2" in source + target else wide * step + layout
    read, written = (narrow, wide) if bits_of(source) < bits_of(target) else (wide, narrow)
    return read, written, (read - read % 2 * ("4x2" in target)) * bits_of(source) // 8


def converted(codes, source, target, options, mask=True, ctrl=WRAPPING):
    """The resulting codes, and the whole destination registers. The lanes that are not read hold noise."""
    read, written, _ = places(source, target, options[1])
    shape = len(codes) // len(read), 2048 // bits_of(source)
    lanes = np.random.default_rng(0).choice(codes, shape)
    lanes[:, read] = codes.reshape(len(lanes), -1)
    if "4x2" in source:
        lanes = lanes[:, ::2] | lanes[:, 1::2] << 4
    old = np.full(len(lanes) * 256, 0xEE, np.uint8)
    out = rig(source).run((target, *options), lanes.ravel(), old=old, mask=mask, ctrl=ctrl).dst
    out = out.view(code_type(target))
    if "4x2" in target:
        out = np.stack([out & 15, out >> 4], axis=1)
    out = out.reshape(len(lanes), -1)
    return out[:, written].ravel(), out

"""C++ arrays that are declared `__ubuf__`. Each is a buffer of its own."""

import re

from vreg.cpp.ir.module import Module
from vreg.emit.emitter import Emitter, Site
from vreg.native.scalars import integer
from vreg.native.vec import IRValue
from vreg.runtime import simt_warps
from vreg.state.addresses import round_up


def _source_name(symbol: str) -> str:
    """A mangled name ends with that of the variable, after its length."""
    found = (
        x
        for x in re.finditer(r"(?=(\d+)([A-Za-z_]\w*?)(_\d+|E)?(\.\d+)?$)", symbol)
        if int(x[1]) == len(x[2])
    )
    after_its_function = sorted(found, key=lambda each: symbol[each.start() - 1] != "E")
    return next((each[2] for each in after_its_function), symbol[1:])


def static_array(m: Emitter, module: Module, name: str) -> IRValue:
    """Its pointer. The dynamic array lies behind all the others."""
    sizes = module.static_arrays
    for other in () if sizes[name] else filter(sizes.get, sizes):
        static_array(m, module, other)
    site = m.number_site(Site(m.lines(), _source_name(name)))
    return integer(simt_warps.static_array(m.core, module.address_of(name), sizes[name], site))


def static_bytes(module: Module) -> int:
    return sum(round_up(size, 32) for size in module.static_arrays.values())

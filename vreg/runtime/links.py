"""Calls between pieces of code that are compiled apart, the callee only when it is first called."""

from vreg.native.functions import call_address, native
from vreg.native.structs import Bytes, Ints, Struct, embedded
from vreg.state.codes import Problem
from vreg.state.core import Core
from vreg.state.findings import fail


class Link(Struct):
    """One routine, as reached by one chain of calls. See `vreg.jit.linking`."""

    entry: int
    first_site: int  # its sites outside vector functions are numbered from here
    first_inner_site: int  # and those inside
    first_error: int
    ctrl_bits: int  # the bits of CTRL that compiled code may take for constants
    usual_ctrl: int  # and their usual values
    resolver: int  # the function that fills `callees`
    callees: Ints = embedded(0)  # two links for each of its calls: with the usual CTRL, and with any other


@native
def call(core: Core, number: int, memory: Bytes, site: int) -> None:
    """Make call `number` of the running routine, with the arguments in `memory`."""
    link = Link(core.link)
    index = 2 * number + (core.ctrl & link.ctrl_bits != link.usual_ctrl)
    if not link.callees[index]:
        call_address(link.resolver, core, link, index, site)
        if not link.callees[index]:
            fail(core, Problem.NOT_LINKED, site)
    core.link = link.callees[index]
    call_address(Link(core.link).entry, core, memory)
    core.link = link.address

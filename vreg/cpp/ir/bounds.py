"""`__launch_bounds__`, which the header turns into an annotation, as a call at the start of its function."""

import re

from vreg.native.syntax import GLOBAL

ANNOTATIONS = re.compile(r"^@llvm\.global\.annotations = .*$", re.MULTILINE)


def with_bounds(code: str) -> str:
    """The annotations go, as they would keep every function that has one."""
    listed = ANNOTATIONS.search(code)
    if listed is None:
        return code
    for function, arguments in re.findall(rf"\{{ ptr ({GLOBAL}), [^{{}}]* ptr ({GLOBAL}) \}}", listed[0]):
        bound = re.search(rf"^{re.escape(arguments)} = .*\}} \{{ i\d+ (\d+)", code, re.MULTILINE)
        start = rf"^define [^\n]*{re.escape(function)}\(.*\n(?:\S+:.*\n|  \S+ = alloca .*\n)*"
        call = f"  call void @vreg_simt_bound(i32 {bound[1]})\n" if bound else ""
        code = re.sub(start, rf"\g<0>{call}", code, count=1, flags=re.MULTILINE)
    return ANNOTATIONS.sub("declare void @vreg_simt_bound(i32)", code)

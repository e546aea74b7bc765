"""A JIT emulator and checker of the Ascend 950's vector registers.

`vreg` stands for the namespace `AscendC`, and `vreg.Reg` for `AscendC::Reg`. The names are listed in
`vreg.api`, and imported on first use so that the command line starts quickly.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vreg.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__" or not name.startswith("_"):
            if name != "__all__" and importlib.util.find_spec(f"vreg.{name}"):
                return importlib.import_module(f"vreg.{name}")
            api = vars(importlib.import_module("vreg.api"))
            public = {key: value for key, value in api.items() if not key.startswith("_")}
            globals().update(public, __all__=sorted(public))
        if name not in globals():
            raise AttributeError(f"module 'vreg' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return __getattr__("__all__")

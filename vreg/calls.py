"""The names that the table of vendor calls adds to `vreg`. Each module of `vreg.ascendc` enters its own."""

import importlib
import pkgutil

from vreg import ascendc
from vreg.ascendc.table import public_names

for _module in pkgutil.walk_packages(ascendc.__path__, f"{ascendc.__name__}."):
    importlib.import_module(_module.name)

globals().update(public_names())
__all__ = list(public_names())

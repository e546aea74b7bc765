"""The host side of operator folders: definition, inference, tiling and the plan of a launch.

`HostOperator` is the way in. docs/operator-folders.md describes the format and this interface.
"""

from vreg.host.case import Case, Operand, Tensor, Tiling
from vreg.host.definition import Attribute, AttributeValue, Combination, Definition, Parameter
from vreg.host.errors import BadCase, BuildError, Crashed, HostError, Missing, NoVariant, Refused
from vreg.host.folder import find_operators, repository_root
from vreg.host.operator import HostOperator
from vreg.host.plan import Argument, CompilePlan, LaunchPlan
from vreg.host.variants import Variant

__all__ = [
    "Argument",
    "Attribute",
    "AttributeValue",
    "BadCase",
    "BuildError",
    "Case",
    "Combination",
    "CompilePlan",
    "Crashed",
    "Definition",
    "HostError",
    "HostOperator",
    "LaunchPlan",
    "Missing",
    "NoVariant",
    "Operand",
    "Parameter",
    "Refused",
    "Tensor",
    "Tiling",
    "Variant",
    "find_operators",
    "repository_root",
]

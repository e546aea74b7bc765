"""Which exception one of clang's errors becomes: a gap in vreg, or a mistake in the C++."""

import os
import re
from dataclasses import dataclass

from vreg import lacking
from vreg.ascendc.table import CALLS
from vreg.cpp.source import spelling
from vreg.cpp.source.prune import Error
from vreg.emit.table import TABLE
from vreg.faults import KernelError, Located, NotModelled
from vreg.native.context import Line
from vreg.reports.source import source_line

UNKNOWN = re.compile(
    r"(?:use of undeclared identifier|unknown type name|no (?:member|type|template) named) '(\w+)'"
    r"(?: in (?:namespace |the global namespace)?'?([^';]*))?"
)
VENDOR_SCOPE = re.compile(r"AscendC\b|(LocalTensor|GlobalTensor|RegTensor|TQue|TQueBind|TBuf)<")
# What only the toolkit declares: its compiler in every file, or headers that are not public.
TOOLKIT_SCOPE = re.compile(r"(platform|ops|Ops)\b")
TOOLKIT_NAME = re.compile(r"__\w+|AscendC|Ops|cce")
# The compiler's own types, constants and instructions.
BUILT_IN = re.compile(r"(asc|vector|PIPE|EVENT|[gs]et)_\w+|event_t|pipe_t|v[a-z]{2,}\d*\(")
ARGUMENTS = re.compile(r"<.*>")
SUGGESTION = re.compile(r"did you mean (?:simply )?'(?:.*::)?(\w+)'")
ASSERTION = re.compile(r"static assertion failed due to requirement '.*': ")
BUILD_MACRO = re.compile(r"(ORIG_DTYPE|DTYPE|FORMAT)_\w+|TILING_KEY_VAR")
MACRO_EXAMPLES = {"ORIG": '"DT_FLOAT16"', "DTYPE": '"half"', "FORMAT": '"FORMAT_ND"', "TILING": "1"}
MAX_NOTES = 4


@dataclass
class Diagnosis:
    files: set[str]  # the user's own
    missing: list[str]  # includes that were not found
    borrowed: set[str]  # those of the files that belong to a library
    uses_vendor_namespace: bool = False

    def missing_include(self, name: str, place: Line) -> NotModelled:
        return NotModelled(
            f"{os.path.normpath(place.filename)}:{place.lineno} includes {name}, which was not found. "
            "Give the source tree that has it in libraries= (--library), "
            "or its folder in include_dirs= (-I). If it cannot change the result, pass skip_includes=True.",
            *place,
        )

    def missing_macro(self, name: str, place: Line) -> KernelError:
        example = MACRO_EXAMPLES[name.partition("_")[0]]
        advice = (
            f'the vendor\'s build defines {name}. Give it a value, such as defines={{"{name}": {example}}}'
        )
        return KernelError(f"{advice}\n{self._remark(place, 'note: it is needed here', quote=True)}", *place)

    def exception(self, error: Error) -> Located:
        needed_by, error = error, error.root()
        if (absent := UNKNOWN.match(error.message)) and BUILD_MACRO.fullmatch(absent[1]):
            return self.missing_macro(absent[1], error.line)
        own = error.line.filename not in self.files  # so the condition is vreg's, and no help
        remarks = [(error.line, f"error: {ASSERTION.sub('', error.message) if own else error.message}")]
        remarks += [(line, f"note: {note}") for line, note in error.notes if self._worth_showing(line, note)]
        users = next((i for i, (line, _) in enumerate(remarks) if line.filename in self.files), 0)
        remarks = [each for i, each in enumerate(remarks) if i <= MAX_NOTES or i == users]
        if needed_by is not error and needed_by.line.filename in self.files:
            remarks.append((needed_by.line, "note: needed here"))
        place = next((line for line, _ in remarks if line.filename in self.files), None)
        text = [self._remark(line, remark, quote=line is place) for line, remark in remarks]
        unknown = UNKNOWN.match(error.message) if place == error.line else None
        if place and self.missing and error.message == "expected namespace name":
            unknown = re.search(r"namespace\s+([\w:]+)()", source_line(*place))
        if unknown and place and self.missing:
            text.append(f"Includes that were not found: {', '.join(self.missing)}. See include_dirs.")
        if unknown and place and self._is_gap(unknown, error):
            name = "::".join(filter(None, (unknown[2], unknown[1])))
            text.insert(0, f"the function needs {name}, which vreg lacks")
            return NotModelled("\n".join(text), *place)
        if unknown and not SUGGESTION.search(error.message) and (meant := spelling.nearest(unknown[1])):
            text.append(f"Did you mean {meant}?")
        unmatched = re.match(r"no matching (?:member )?function for call to '(\w+)'", error.message)
        if unmatched and unmatched[1] in TABLE and "LocalTensor<" in str(error.notes):
            name = f"AscendC::{unmatched[1]}"
            if ("AscendC", unmatched[1]) in CALLS:
                text.insert(0, f"the arguments fit no form of {name} that vreg has. Check them first")
            else:
                text = [f"the function needs {name} on tensors, which vreg lacks", text[0]]
            return NotModelled("\n".join(text), *place or ())
        cls = NotModelled if "vreg can pass only" in error.message else KernelError
        return cls("\n".join(text), *place or ())

    def _worth_showing(self, line: Line, note: str) -> bool:
        return line.filename in self.files or (note.startswith("candidate") and "but" not in note)

    def _remark(self, line: Line, remark: str, quote: bool) -> str:
        if line.filename not in self.files:
            return remark
        source = f"\n    {source_line(*line)}" if quote else ""
        return f"{os.path.normpath(line.filename)}:{line.lineno}: {remark}{source}"

    def _is_gap(self, unknown: re.Match[str], error: Error) -> bool:
        """Whether the vendor has the name, or a newer toolkit may. One beside a known name is a slip."""
        name, scope, message = unknown[1], unknown[2] or "", error.message
        scopes = [ARGUMENTS.sub("", scope).rpartition("::")[2]]
        scopes += ["AscendC", "Reg", "Simt"] * (not scope and self.uses_vendor_namespace)
        is_vendors = not scope or bool(VENDOR_SCOPE.match(scope))
        if is_vendors and any(lacking.has(each, name) for each in scopes):
            return True
        suggested = (spelling.slips(name, x) <= spelling.MOST_SLIPS for x in SUGGESTION.findall(message))
        is_slip = bool(spelling.nearest(name)) or any(suggested)
        if scope:
            may_be_included = bool(self.missing) and "namespace" in message
            return not is_slip and (is_vendors or bool(TOOLKIT_SCOPE.match(scope)) or may_be_included)
        if TOOLKIT_NAME.fullmatch(name):
            return True
        is_called = bool(re.search(rf"\b{name}\s*(\(|<|::)", source_line(*error.line)))
        if self.missing:
            return is_called or not name.islower() or "identifier" not in message
        if BUILT_IN.match(name + "(" * is_called):
            return not is_slip
        return self.uses_vendor_namespace and name[0].isupper() and not is_slip

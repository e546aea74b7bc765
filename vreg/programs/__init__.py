"""Programs with their own `main`: host code runs natively in a child process, and launches run on vreg.

`run_program` is the way in. docs/programs.md describes it.
"""

from vreg.programs.program import Outcome, Program, run_program

__all__ = ["Outcome", "Program", "run_program"]

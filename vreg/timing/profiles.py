"""The object that `vreg.profile()` gives."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import IO

from vreg.emit.emitter import Site
from vreg.native.context import Line
from vreg.timing import parameters, perfetto, report
from vreg.timing.recording import Model, Recording, Store
from vreg.timing.summary import Summary, summarise


class Profile:
    """The modelled time on the chip of the launches so far. `print` gives the report."""

    def __init__(self, figures: Mapping[str, float], reuse: bool = True) -> None:
        self._model = Model(*parameters.figures(figures), dict(figures), bool(reuse))
        self._launches: list[Recording] = []
        self._store = Store()

    @property
    def summary(self) -> Summary:
        """Every figure of the report."""
        return summarise(self._launches, parameters.values(self._model.changes))

    @property
    def cycles(self) -> int:
        return sum(launch.cycles for launch in self._launches)

    @property
    def microseconds(self) -> float:
        return self.cycles / self._model.memory.megahertz

    @property
    def instructions(self) -> int:
        """Register instructions executed, over all cores."""
        return self.summary.instructions

    def as_dict(self) -> dict[str, object]:
        """The summary as plain data, for JSON."""
        summary = self.summary
        return asdict(summary) | {"lines": [line._asdict() for line in summary.lines]}

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes the timeline of every pipe and core as JSON that ui.perfetto.dev opens."""
        with open(path, "wb") as file:
            self.write_trace(file)

    def write_trace(self, file: IO[bytes]) -> None:
        perfetto.write(file, self._launches, self._model.memory.megahertz)

    def __str__(self) -> str:
        return report.render(self.summary)

    def __repr__(self) -> str:
        return f"<vreg profile: {self.cycles:,} modelled cycles>"

    @contextmanager
    def recording(
        self, sites: Sequence[Site], line: Line, cores: int, inputs: int, is_kernel: bool
    ) -> Iterator[Recording]:
        """For the launcher: records one launch, and adds it to the profile unless it raises."""
        recording = Recording(sites, line, is_kernel, self._store, self._model)
        yield recording
        recording.finish(cores, inputs)
        self._launches.append(recording)

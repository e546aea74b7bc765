"""The device as a running program sees it: the answers to the requests of runtime/runtime.cpp."""

import math
import os
import re
import socket
import struct
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vreg.cpp.source.build import Request
from vreg.faults import OutOfBounds
from vreg.native.context import Line
from vreg.programs.kernels import ProgramKernel, Shape, kernel_name
from vreg.programs.memory import Memory, clipped, fault, is_on_device
from vreg.settings import get_options

HEAD, WORD = struct.Struct("16Q"), struct.Struct("Q")
KINDS = ("HOST_TO_HOST", "HOST_TO_DEVICE", "DEVICE_TO_HOST", "DEVICE_TO_DEVICE")
LONGEST = 2**20  # bytes of a request's text, or of an argument


class Launched(NamedTuple):
    """`microseconds` is the modelled time, if a profile is being made."""

    kernel: str
    filename: str
    lineno: int
    blocks: int
    microseconds: float | None


class Device:
    """`units` describe the program's sources. `line` is that of the latest request."""

    def __init__(self, channel: socket.socket, units: Sequence[Request]) -> None:
        options = get_options()
        self.channel, self.units = channel, units
        self.memory = Memory()
        self.profile = options.profiles[-1] if options.profiles else None
        self.kernels: dict[tuple[int, str], ProgramKernel] = {}
        self.launches: list[Launched] = []
        self.line, self.text = Line("", 0), ""

    def serve(self) -> None:
        """Until the program closes its end."""
        calls: list[Callable[..., None]] = [self._allocate, self._free, self._copy, self._fill, self._launch]
        calls.append(self._clock)
        try:
            while True:
                call, lineno, file_size, text_size, *numbers = HEAD.unpack(self._read(HEAD.size))
                filename, self.text = os.fsdecode(self._read(file_size)), os.fsdecode(self._read(text_size))
                self.line = Line(filename, lineno)
                if call >= len(calls):
                    return
                calls[call](*numbers)
        except (EOFError, ConnectionError):
            pass

    def _read(self, count: int) -> bytes:
        if count > LONGEST:
            raise EOFError
        self._read_into(memoryview(data := bytearray(count)))
        return bytes(data)

    def _read_into(self, target: memoryview) -> None:
        while target:
            if not (count := self.channel.recv_into(target)):
                raise EOFError
            target = target[count:]

    def _reply(self, number: int = 0) -> None:
        self.channel.sendall(WORD.pack(number))

    def _allocate(self, size: int, *_: int) -> None:
        self._reply(self.memory.allocate(size, self.line, self.text))

    def _free(self, word: int, *_: int) -> None:
        self.memory.free(word, self.line)
        self._reply()

    def _require_room(self, call: str, room: int, count: int) -> None:
        if count > room:
            headline = f"{call} is to write {count} bytes, and is told that its target holds {room}"
            raise fault(OutOfBounds, headline, [("call", self.line)], "The runtime would refuse the call.")

    def _copy(self, to: int, room: int, origin: int, count: int, kind: int, *_: int) -> None:
        self._require_room("aclrtMemcpy", room, count)
        row, actual = ("copy", self.line), is_on_device(to) + 2 * is_on_device(origin)
        if not (to and origin):
            raise fault(OutOfBounds, "aclrtMemcpy is given a null pointer", [row])
        if kind < len(KINDS) and kind != actual:
            headline = f"aclrtMemcpy is told ACL_MEMCPY_{KINDS[kind]}, and its pointers go {KINDS[actual]}"
            raise fault(OutOfBounds, headline, [row], "The target comes first, and the source third.")
        if is_on_device(origin):
            source, first = self.memory.find(origin, count, "aclrtMemcpy", row)
        if is_on_device(to):
            target, start = self.memory.find(to, count, "aclrtMemcpy", row)
        elif is_on_device(origin):
            self.memory.require_written(source, first, first + count, self.line)
        self._reply()
        if is_on_device(to) and is_on_device(origin):
            target.data[start : start + count] = source.data[first : first + count]
            written = clipped(source.history.written, first, first + count) + start - first
            target.overwrite(start, start + count, written)
        elif is_on_device(to):
            self._read_into(target.data[start : start + count].data)
            target.overwrite(start, start + count, np.array([[start, start + count]]))
        elif is_on_device(origin):
            self.channel.sendall(source.data[first : first + count].data)

    def _fill(self, to: int, room: int, value: int, count: int, *_: int) -> None:
        self._require_room("aclrtMemset", room, count)
        if is_on_device(to) or not to:
            target, start = self.memory.find(to, count, "aclrtMemset", ("fill", self.line))
            target.data[start : start + count] = value
            target.overwrite(start, start + count, np.array([[start, start + count]]))
        self._reply()

    def _launch(self, unit: int, count: int, ub_bytes: int, has_threads: int, *sizes: int) -> None:
        arguments = [self._read(*WORD.unpack(self._read(WORD.size))) for _ in range(count)]
        key = unit, kernel_name(self.text)
        if key not in self.kernels:
            self.kernels[key] = ProgramKernel(self.units[unit]._replace(name=key[1]))
        shape, before = Shape(sizes[:3], sizes[3:6] if has_threads else None, ub_bytes), self._microseconds()
        try:
            self.kernels[key].launch(shape, arguments, self.memory, self.line)
        finally:
            sys.stdout.flush()  # what the kernel printed comes before what the host code prints next
        time = self._microseconds() - before if self.profile else None
        name = re.sub(r"\([^()]*\)$", "", key[1])
        self.launches.append(Launched(name, *self.line, math.prod(shape.blocks), time))
        self._reply()

    def _microseconds(self) -> float:
        return self.profile.microseconds if self.profile else 0

    def _clock(self, *_: int) -> None:
        self._reply(round(1000 * self._microseconds()))

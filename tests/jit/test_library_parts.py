"""When the parts of the runtime library are compiled, and when they turn hot."""

from types import SimpleNamespace

import pytest

from vreg.launch import library
from vreg.native import cache, engine, functions, heat

CALLS = {"a": ["b", "c"], "b": ["d"], "c": ["d"], "d": [], "e": []}


class Gauge:
    def __init__(self, cold, public, load_hot):
        self.hot, self.load_hot = None, load_hot

    def heat_up(self):
        self.hot = self.load_hot()


@pytest.fixture
def made(monkeypatch):
    """A library of five parts with one function each. It lists what is compiled and linked."""
    seen = SimpleNamespace(cold=[], hot=[], linked=[])

    def compiled(part, is_hot):
        (seen.hot if is_hot else seen.cold).append(part.name)
        return part.name, CALLS[part.name]

    monkeypatch.setattr(functions, "REGISTRY", {name: SimpleNamespace(__module__=name) for name in CALLS})
    monkeypatch.setattr(library, "_parts", {})
    monkeypatch.setattr(library, "_heated", set())
    monkeypatch.setattr(library._Part, "_compiled", compiled)
    monkeypatch.setattr(engine, "load_library", lambda code, symbols: seen.linked.append(code) or code)
    monkeypatch.setattr(heat, "Gauge", Gauge)
    return seen


def test_a_part_that_another_process_compiles_comes_last_and_is_linked_in_order(made, monkeypatch):
    monkeypatch.setattr(cache, "is_being_made", lambda name, digest: name == "b.cold")
    library._load_parts(["a"], is_hot=False)
    assert (made.cold, made.linked) == (["a", "c", "d", "b"], ["d", "b", "c", "a"])


def test_parts_turn_hot_alone_until_several_have(made):
    library._load_parts(CALLS, is_hot=False)
    for name in "ab":
        library._parts[name].gauge.heat_up()
    assert made.hot == ["a", "b"]
    library._parts["e"].gauge.heat_up()
    assert sorted(made.hot) == [*"abcde"]


def test_the_hot_tier_gets_all_that_it_calls_hot(made):
    library._load_parts(["b"], is_hot=False)
    library._load_parts(["a"], is_hot=True)
    assert sorted(made.hot) == [*"abcd"]


def test_several_cold_parts_are_each_optimised_once_for_the_hot_tier(made):
    library._load_parts(CALLS, is_hot=False)
    library._load_parts(["a"], is_hot=True)
    assert sorted(made.hot) == [*"abcde"]

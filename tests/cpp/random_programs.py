"""Seeded scalar C++ with no undefined behaviour. The same text is a kernel and a native function."""

import random

INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]
PRELUDE = """
#include <stdint.h>
struct Inner { uint8_t tag; int16_t row[3]; double weight; };
struct Base {
    uint32_t low : 5, high : 19;
    Inner inner[2];
    virtual uint64_t Mix(uint64_t v) const { return v * 3 + low; }
};
struct Derived : Base {
    uint64_t* cursor;
    uint64_t Mix(uint64_t v) const override { return v ^ *cursor ^ high; }
};
static uint64_t table[5] = {3, 1, 4, 1, 5};
template <class T> T Divide(T a, T b)
{ return b == 0 || b == T(-1) ? a : T(a / b + a % b / 2 * (a / b == 0)); }
inline uint64_t Sum(Inner copy)
{ copy.row[1] ^= 5; return copy.tag + copy.row[0] + copy.row[1] + copy.row[2]; }
inline Inner Made(uint64_t v)
{ return {uint8_t(v), {int16_t(v >> 8), int16_t(v >> 24), 7}, double(v % 1000) / 8}; }
inline uint64_t Steps(uint64_t v, int depth) { return depth ? Steps(v * 5 + 1, depth - 1) ^ v : v; }
"""


class Writer:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.types = [self.rng.choice(INTEGERS) for _ in range(5)]

    def place(self, depth=0):
        index = f"uint64_t({self.value(depth)})"
        return self.rng.choice(
            [
                *(f"v{i}" for i in range(5)),
                f"grid[{index} % 3][v0 & 3]",
                f"table[{index} % 5]",
                f"object.inner[{index} & 1].row[uint8_t(v1) % 3]",
                self.rng.choice(["object.low", "object.high", "*object.cursor"]),
            ]
        )

    def value(self, depth):
        rng = self.rng
        if depth <= 0:
            constant = f"{rng.getrandbits(rng.choice([2, 8, 33, 64]))}ull"
            return rng.choice([f"v{rng.randrange(5)}", f"in[{rng.randrange(8)}]", constant])
        a, b, kind = self.value(depth - 1), self.value(depth - 1), rng.choice(INTEGERS)
        return rng.choice(
            [
                f"(uint64_t({a}) {rng.choice('+-*&|^')} {b})",
                f"{kind}({a})",
                f"({kind}({a}) {rng.choice(['<', '<=', '==', '&&', '||'])} {rng.choice(INTEGERS)}({b}))",
                f"({kind}({a}) >> ({b} & 7))",
                f"(uint64_t({a}) << ({b} & 63))",
                f"Divide<{kind}>({a}, {b})",
                f"({a} & 1 ? {kind}({b}) : uint32_t({self.place(depth - 1)}))",
                f"int64_t({rng.choice(['float', 'double'])}(int16_t({a})) / 3 - float(uint8_t({b})))",
                f"chosen->Mix({a})",
                f"Sum(Made({a}))",
                f"Steps({a}, {b} & 3)",
                f"(0 + [&](uint64_t k) {{ return k + uint64_t({a}); }}({b}))",
                self.place(depth - 1),
            ]
        )

    def block(self, depth):
        return "{\n" + "\n".join(self.statement(depth) for _ in range(self.rng.randint(1, 3))) + "\n}"

    def statement(self, depth):
        kind = self.rng.randrange(8 if depth else 4)
        test, inner = self.value(1), depth - 1
        if kind < 3:
            return f"{self.place(1)} {self.rng.choice(['=', '^='])} {self.value(3)};"
        if kind == 3:
            return self.rng.choice(
                [
                    f"object.inner[v2 & 1] = Made({test});",
                    f"object.cursor = {test} & 1 ? &table[2] : &grid[1][v3 & 3];",
                    f"chosen = {test} & 1 ? &plain : &object;",
                ]
            )
        if kind == 4:
            return f"if ({test} & 2) {self.block(inner)} else {self.block(inner)}"
        if kind == 5:
            cases = f"case 0: {self.block(inner)} case 2: {self.block(inner)} break;"
            return f"switch ({test} & 3) {{ {cases} default: {self.block(inner)} }}"
        leave = self.rng.choice(["break", "continue"])
        return f"for (int i = 0; i < 4; ++i) {{ {self.block(inner)} if ({test} % 3 == 0) {leave}; v4 ^= i; }}"

    def function(self, name):
        return f"""
void {name}(uint64_t* out, const uint64_t* in) {{
    {" ".join(f"{kind} v{i} = {kind}(in[{i}]);" for i, kind in enumerate(self.types))}
    uint64_t grid[3][4] = {{{{1, 2}}, {{in[5]}}}};
    for (uint64_t& each : table) each = in[6];
    Base plain{{}};
    Derived object{{}};
    object.cursor = &grid[2][1];
    const Base* chosen = &object;
    {" ".join(self.block(2) for _ in range(3))}
    uint64_t all = Sum(object.inner[0]) * 7 + Sum(object.inner[1]) + object.high;
    for (auto& row : grid) for (uint64_t each : row) all = all * 31 + each;
    for (uint64_t each : table) all = all * 31 + each;
    out[0] = v0, out[1] = v1, out[2] = v2, out[3] = v3, out[4] = v4, out[5] = all;
}}"""


def source(seeds):
    """`run(which, out, in)` calls the program of one seed."""
    functions = "".join(Writer(seed).function(f"p{seed}") for seed in seeds)
    calls = " ".join(f"if (which == {seed}) p{seed}(out, in);" for seed in seeds)
    entry = 'extern "C" __global__ void run(int which, uint64_t* out, uint64_t* in)'
    return f"{PRELUDE}{functions}\n{entry} {{ {calls} }}\n"

"""The bare twin of a vector function: a copy without checks, for calls that have a memo.

The function is emitted once, with its checks in arms that `Emitter.checking` marks. The rest works on its IR,
so it is the same for every instruction and both languages. `listing` reads the IR, `slicing` finds what the
checks depend on, and `copying` writes the twin and the gate that chooses between the two.
"""

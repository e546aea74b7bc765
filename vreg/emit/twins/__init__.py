"""The bare twin of a vector function: a copy without checks, for calls that have a plan or a memo.

The function is emitted once, with its checks in arms that `Emitter.checking` marks. The rest works on its IR,
so it is the same for every instruction and both languages. `listing` reads the IR, `slicing` finds what the
checks depend on, and `copying` writes the twin and the gate that chooses between the two.

`planning` emits the part of the gate that makes a plan, from the emitter's `notes` on the checks:

    nest                            the loops, and when each block runs
    induction, evaluation, linear   each scalar over a range of trips
    walks, streams, footprints      the bytes that each site touches
    needs                           the loaded bytes that are put to use
    ordering                        the sites that must not meet
"""

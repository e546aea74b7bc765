"""A JIT emulator and checker of the Ascend 950's vector registers."""

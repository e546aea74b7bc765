"""From LLVM IR to checked code for the emulated core."""

"""Python's bytecode as LLVM IR."""

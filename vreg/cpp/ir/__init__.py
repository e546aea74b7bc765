"""Reading LLVM IR: types, operations and source lines."""

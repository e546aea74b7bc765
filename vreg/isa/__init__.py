"""What each register instruction means, as LLVM IR."""

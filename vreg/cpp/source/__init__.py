"""From C++ files to LLVM IR: finding includes, running clang, and explaining its errors."""

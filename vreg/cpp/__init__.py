"""The C++ binding: clang compiles a vector function, and its IR is replayed through the instruction table."""

"""Running a compiled program: host threads, their rendezvous, and the table of tensors."""

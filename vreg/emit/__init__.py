"""What instructions are built from: registers, masks, pointers, accesses and the table."""

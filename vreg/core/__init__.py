"""A vector core around its registers: the UB, buffers, queues, copies, flags and launch."""

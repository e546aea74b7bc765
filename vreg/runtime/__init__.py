"""The runtime library: buffers, queues, copies, flags and memory accesses."""

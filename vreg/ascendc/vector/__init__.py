"""The memory-based vector calls. As on the chip, most are library vector functions: loops over registers."""

"""The vendor's high-level calls. Each checks the whole of its operands first, and then computes on the UB."""

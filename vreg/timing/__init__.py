"""The cycle model: it turns the records of a profiled run into time on the chip."""

"""What happens to one lane: formats, rounding, saturation and maths."""

"""The functions of a maths library, as formulas on lanes."""

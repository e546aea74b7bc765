"""`AscendC::`: the calls around a vector function, as the vendor spells them."""

"""`AscendC::`: the calls round a vector function, as the vendor spells them."""

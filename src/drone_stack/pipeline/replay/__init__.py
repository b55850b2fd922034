"""The flight stages, fed by a recording. There is no vehicle among them."""

"""TileLang, a language of tiles whose kernels are traced into TIR."""

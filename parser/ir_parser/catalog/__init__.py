"""The names and signatures of a TVM release, and the program that extracts them."""

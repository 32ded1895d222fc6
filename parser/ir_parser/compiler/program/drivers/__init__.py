"""One module for each family of compilers. Each has a function `load`, which imports the package."""

"""TileLang. Importing this package costs nothing; `parts` holds the dialect."""

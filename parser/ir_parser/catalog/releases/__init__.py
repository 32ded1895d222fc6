"""What differs between releases: names, meanings, and the way from one to the next."""

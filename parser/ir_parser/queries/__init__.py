"""Questions about a finished analysis. The server reaches the library through this package."""

"""Rules, the findings that break them, and the diagnostics that users see."""

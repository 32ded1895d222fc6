"""What the core and the dialects offer to an editor while a script is being typed."""

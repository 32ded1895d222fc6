"""What the user's own compiler made of a script, as documents, pictures, hovers and hints."""

"""Tables in and lines out: the only package that knows file formats."""

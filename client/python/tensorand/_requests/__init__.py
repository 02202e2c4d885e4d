"""A draw, written down, and the memory that it is to fill."""

"""Compile the generated C, run it, and compare it with the Python reference."""

"""Reading users' tables, and choosing their rows and columns."""

"""Reading users' tables and logs, and choosing their rows and columns."""

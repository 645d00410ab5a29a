"""The candidates for `--features`: a module for each family."""

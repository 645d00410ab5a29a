"""The `neurogen` command."""

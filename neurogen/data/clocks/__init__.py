"""A log's clock: which column it is, and what it says of the rows."""

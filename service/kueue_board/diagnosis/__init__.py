"""Pure functions over a view. They return codes, numbers and references, and never sentences."""

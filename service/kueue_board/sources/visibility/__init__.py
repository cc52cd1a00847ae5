"""Reading positions from Kueue's visibility API."""

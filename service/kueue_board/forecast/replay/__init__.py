"""How long would the recorded Jobs have waited under another set-up? Their arrivals and run times, played again."""

"""Search spaces, the race, and the surrogate. Nothing here knows studies, runs or databases."""

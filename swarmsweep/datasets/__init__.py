"""Built-in data sets, and users' own tables."""

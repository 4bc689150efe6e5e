"""Users' own data files, read as people really save them."""

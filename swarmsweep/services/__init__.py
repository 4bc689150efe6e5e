"""A private PostgreSQL and Redis in a folder."""

"""The schema, its views and every change of state."""

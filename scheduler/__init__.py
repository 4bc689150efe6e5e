"""Turns a study into runs, batches them and keeps the queue in step with the database."""

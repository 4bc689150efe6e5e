"""Claim, train, commit: on a Celery worker or in a local pool."""

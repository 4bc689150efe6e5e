"""Errors, parameters, measures and the registry: what every other package builds on."""

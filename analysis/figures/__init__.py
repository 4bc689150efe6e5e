"""Figures for print. Each module draws one kind, from the records that the analysis made."""

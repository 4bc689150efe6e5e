"""One file for each optimiser, beside the steps that they share."""

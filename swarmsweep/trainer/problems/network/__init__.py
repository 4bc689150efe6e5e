"""Training a dense network on a data set."""

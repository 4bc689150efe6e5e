"""Networks, optimisers and measures, in numpy alone and with no I/O."""

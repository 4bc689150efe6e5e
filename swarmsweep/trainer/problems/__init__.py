"""What an optimiser can minimise. `trainer.problem` has the interface."""

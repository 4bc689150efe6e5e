"""What Python users and the commands both call."""

DEFAULT_DB = "swarmsweep.db"
MAX_SLOTS = 1024

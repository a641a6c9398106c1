"""What recordings hold, set against those of a git revision."""

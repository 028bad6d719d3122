"""Trains the bundled detector on simulated scenes."""

"""Finds the transmissions in a stream, in time and in frequency."""

DEFAULT_SENSITIVITY = 0.5

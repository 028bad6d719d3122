"""Finds the transmissions in a stream, in time and in frequency."""

"""Signals made to order, for the bundled model and for benchmarks."""

"""The engine: finds, conditions and names radio signals. Imports neither torch nor GNU Radio."""

"""GNU Radio Companion's definitions of the blocks."""

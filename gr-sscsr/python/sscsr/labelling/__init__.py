"""Getting labels from the user with few questions."""

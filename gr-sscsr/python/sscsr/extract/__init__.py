"""From a detected signal to the windows that a network sees."""

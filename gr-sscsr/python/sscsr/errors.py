class SscsrError(Exception):
    """A fault that the user can put right. The command prints it as one line, with no traceback."""

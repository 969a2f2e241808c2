"""The one error that users are meant to see."""


class UserError(Exception):
    """Says what was found, what was expected and what to do. Shown without a traceback."""

"""The one error that users are meant to see, and how it quotes what they gave."""


class UserError(Exception):
    """Says what was found, what was expected and what to do. Shown without a traceback."""


def quoted(value: object, width: int = 40) -> str:
    try:
        return repr(value)[:width]
    except RecursionError:  # JSON and msgpack can nest deeper than Python prints.
        return "nested too deeply"

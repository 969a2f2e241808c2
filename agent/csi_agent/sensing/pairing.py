"""Which of a site's receivers is which of those that are heard."""

from collections.abc import Collection, Iterable


def pair(heard: Iterable[str], taught: Collection[str]) -> dict[str, str]:
    """The site's name for each receiver that it knows. `heard` is in order of first appearance.

    Equal names pair. The rest pair in the order of their names, but only where one side's names
    are the mere positions that files and local radios get, or the site has one receiver.
    """
    heard = list(heard)
    paired = {name: name for name in heard if name in taught}
    vacant = [name for name in taught if name not in paired]
    strangers = [name for name in heard if name not in paired][: len(vacant)]
    nameless = all(map(str.isdigit, vacant)) or all(map(str.isdigit, strangers))
    if len(strangers) == len(vacant) and (nameless or len(taught) == 1):
        paired |= zip(sorted(strangers, key=_order), sorted(vacant, key=_order), strict=True)
    return paired


def _order(name: str) -> str:
    return name.zfill(8) if name.isdigit() else name

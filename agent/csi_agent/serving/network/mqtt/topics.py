"""Where messages go. A room's name is text: it never becomes a wildcard, a level or a path."""

import hashlib
import re
from urllib.parse import quote, unquote

from csi_agent.common.schema import plain_name
from csi_agent.errors import UserError

ONLINE, OFFLINE = "online", "offline"


class Topics:
    def __init__(self, prefix: str) -> None:
        self._prefix = checked_prefix("prefix", prefix)

    def at(self, topic_level: str, leaf: str) -> str:
        return f"{self._prefix}/{topic_level}/{leaf}"

    def room(self, name: str, leaf: str) -> str:
        return self.at(level(plain_name("the room", name)), leaf)

    def every_room(self, leaf: str) -> str:
        return self.at("+", leaf)

    def worker(self, group: str, leaf: str) -> str:
        return self.at(f"@{level(group)}", leaf)  # No room's level has an @.

    def level_in(self, topic: str) -> str:
        return topic[len(self._prefix) + 1 :].partition("/")[0]


def checked_prefix(key: str, prefix: str) -> str:
    if re.search(r"[+#]|^[$/]|/$|//", prefix) or not prefix.isprintable():
        raise UserError(f"mqtt.{key} is {prefix!r}; expected topic levels with no wildcard")
    return prefix


def level(name: str) -> str:
    return quote(name, safe="")


def room_at(topic_level: str) -> str:
    """The room's name. It has only one spelling, so that two topics never share a site."""
    name = plain_name("the room", unquote(topic_level))
    if level(name) != topic_level:
        raise UserError(f"the room {name!r} has the topic level {level(name)!r}")
    return name


def features_leaf(group: str) -> str:
    return f"features/{level(group)}"


def identifier(name: str) -> str:
    """For a folder or an id: a plain name as it is, any other as its plain parts and a hash."""
    plain = "-".join(re.findall(r"[A-Za-z0-9]+", name))
    return plain if plain == name else f"{plain[:40]}_{digest(name)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]

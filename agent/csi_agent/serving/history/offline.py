"""Answers from the file itself, for when its daemon is stopped."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from csi_agent.config import MAX_HISTORY_DAYS, Config
from csi_agent.serving.history.live import answer
from csi_agent.serving.history.names import by_id, by_name
from csi_agent.serving.history.query import Question
from csi_agent.serving.history.store import Store
from csi_agent.serving.home import registry


@contextmanager
def reading(config: Config) -> Iterator[Callable[..., dict[str, Any]]]:
    """Gives a function that takes a request's fields. It shows all that the file still holds."""
    names = registry.read(config.rooms).names if config.rooms else None

    def ask(**fields: Any) -> dict[str, Any]:
        zone = config.history.timezone
        question = Question.read(by_id(fields, names), time.time(), MAX_HISTORY_DAYS, zone)
        return by_name(answer(store, question), names)

    with closing(Store(config.history_file, reads_only=True)) as store:
        yield ask

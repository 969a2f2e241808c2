"""A room's settings come from its config and from users at run time. The later change wins."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from csi_agent.common.controls import Controls, Settings


class SettingsNote(TypedDict):
    configured: Settings
    chosen: Settings


@dataclass(frozen=True)
class RoomSettings:
    configured: dict[str, Any] = field(default_factory=dict)  # by flags or the config file
    chosen: dict[str, Any] = field(default_factory=dict)  # on the running room, since then

    @property
    def controls(self) -> Controls:
        return Controls(**self.configured | self.chosen)

    def configure(self, configured: Settings) -> "RoomSettings":
        """A value that is new in the config takes the place of a chosen one."""
        new = {key for key, value in configured.items() if value != self.configured.get(key)}
        return RoomSettings({**configured}, {k: v for k, v in self.chosen.items() if k not in new})

    def choose(self, chosen: dict[str, Any]) -> "RoomSettings":
        return RoomSettings(self.configured, self.chosen | chosen)

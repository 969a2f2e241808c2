"""A simulated room, whose people can be changed while it runs."""

import re
import time
from pathlib import Path
from typing import Any

from csi_agent.errors import UserError
from csi_agent.input.simulator import RADIOS, Simulation
from csi_agent.input.sources.base import GATHER_SECONDS, Source
from csi_agent.input.sources.spec import Spec

MAX_PEOPLE = 30
MAX_SCENE_CHARACTERS = 1000
POSITION = r"(\d+(?:\.\d+)?) ?, ?(\d+(?:\.\d+)?)"


class SimSource(Source):
    simulated = True

    def __init__(self, spec: Spec) -> None:
        super().__init__(spec)
        spec.allow(
            "seed",
            "people",
            "radio",
            "rate",
            "receivers",
            "boards",
            "speed",
            "scene",
            argument=False,
        )
        self._simulation = Simulation(
            seed=spec.integer("seed", 0, 0, 2**32),
            radio=spec.choice("radio", RADIOS) or "intel5300",
            receivers=spec.integer("receivers", 1, 1, 64),
            boards=spec.integer("boards", 0, 0, 8),
            rate_hz=spec.integer("rate", 50, 1, 20_000),
        )
        self._speed = spec.integer("speed", 1, 1, 1000)
        self._scene_file = Path(spec.options["scene"]) if "scene" in spec.options else None
        self._scene = str(spec.integer("people", 0, 0, MAX_PEOPLE))
        self.truth: dict[str, Any] = {"count": None, "scene": None}  # of the latest chunk

    def scene(self, words: str) -> None:
        """From the next chunk on: `3` walk, `sit 2`, or one stands at each of `at 1.5,2 3,1`."""
        self._scene = " ".join(words.lower().split()) or self._scene

    def health(self) -> dict[str, Any]:
        return super().health() | {"truth": self.truth}

    def receive(self) -> None:
        # Steps of at most a second keep several receivers in step at any speed.
        step = min(GATHER_SECONDS * self._speed, 1.0)
        due = time.monotonic()
        while True:
            due = max(due + step / self._speed, time.monotonic())
            self.wait(seconds=due - time.monotonic())
            self._read_scene_file()
            if (scene := self._scene) != self.truth["scene"]:
                _stage(self._simulation, scene)
            self.opened()
            batches = self._simulation.advance(step)
            for number, batch in enumerate(batches, 1):
                self.deliver([batch] if batch else [], str(number) if len(batches) > 1 else None)
            self.truth = {"count": self._simulation.count, "scene": scene}

    def _read_scene_file(self) -> None:
        if self._scene_file and self._scene_file.exists():
            with self._scene_file.open(encoding="utf-8-sig", errors="replace") as file:
                self.scene(file.read(MAX_SCENE_CHARACTERS))


def _stage(simulation: Simulation, scene: str) -> None:
    if (crowd := re.fullmatch(r"(sit )?(\d+)", scene)) and int(crowd[2]) <= MAX_PEOPLE:
        (simulation.sit if crowd[1] else simulation.walk)(int(crowd[2]))
    elif re.fullmatch(f"at( {POSITION}){{1,{MAX_PEOPLE}}}", scene):
        simulation.stand([(float(x), float(y)) for x, y in re.findall(POSITION, scene)])
    else:
        raise UserError(
            f"the scene is {scene[:40]!r}; expected up to {MAX_PEOPLE} people, "
            "as in `3`, `sit 2` or `at 1.5,2 3,1`"
        )

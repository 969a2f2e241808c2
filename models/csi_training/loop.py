"""The training loop that every method shares: seed, progress, checkpoints and device."""

import io
import math
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from csi_agent.errors import UserError
from csi_training.files import replace

REPORT_EVERY_S = 10
SAVE_EVERY_S = 30
MAX_GRADIENT_NORM = 5.0

Loss = Callable[[np.random.Generator], torch.Tensor]


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def say(message: str) -> None:
    """Progress goes to stderr, so that stdout holds only results."""
    print(message, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    job: str  # says what is being trained: only the same job may resume


def optimise(
    module: torch.nn.Module,
    loss: Loss,
    *,
    steps: int,
    rate: float,
    seed: int = 0,
    weight_decay: float = 0.0,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Minimise `loss` over the parameters of `module` with Adam, on a warmed-up cosine schedule.

    Each step's random numbers depend on the seed and the step alone, so a resumed run ends
    exactly where an unbroken one would.
    """
    learned = [parameter for parameter in module.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(learned, rate, weight_decay=weight_decay, fused=True)
    first = _resume(checkpoint, module, optimiser) if checkpoint else 0
    started = reported = saved = time.monotonic()
    losses = []
    module.train()
    for step in range(first, steps):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(rng.integers(2**63))
        optimiser.param_groups[0]["lr"] = rate * _schedule(step, steps)
        optimiser.zero_grad()
        value = loss(rng)
        value.backward()
        if torch.nn.utils.clip_grad_norm_(learned, MAX_GRADIENT_NORM).isfinite():
            optimiser.step()
        losses.append(value.item())
        now, done = time.monotonic(), step + 1
        if now - reported >= REPORT_EVERY_S:
            left = (now - started) / (done - first) * (steps - done)
            say(f"step {done} of {steps}: loss {np.mean(losses):.4f}, {left:.0f} s left")
            reported, losses = now, []
        if checkpoint and now - saved >= SAVE_EVERY_S:
            _save(checkpoint, done, module, optimiser)
            saved = now
    module.eval()


def _schedule(step: int, steps: int) -> float:
    return min(1.0, (step + 1) / (0.05 * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


def _save(
    checkpoint: Checkpoint, step: int, module: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> None:
    state = {"module": module.state_dict(), "optimiser": optimiser.state_dict()}
    content = io.BytesIO()
    torch.save({"job": checkpoint.job, "step": step, **state}, content)
    replace(checkpoint.path, content.getvalue())


def _resume(
    checkpoint: Checkpoint, module: torch.nn.Module, optimiser: torch.optim.Optimizer
) -> int:
    if not checkpoint.path.exists():
        return 0
    try:
        state = torch.load(checkpoint.path, map_location="cpu", weights_only=True)
        if state["job"] != checkpoint.job:
            raise UserError(
                f"{checkpoint.path} is from another run ({state['job']}). Repeat that run's "
                "options to resume it, or delete the file to start afresh."
            )
        module.load_state_dict(state["module"])
        optimiser.load_state_dict(state["optimiser"])
    except (pickle.PickleError, RuntimeError, EOFError, LookupError, ValueError, OSError) as error:
        raise UserError(
            f"{checkpoint.path} is not a usable checkpoint. Delete it to start afresh."
        ) from error
    say(f"resuming from step {state['step']}")
    return state["step"]

"""How a model file becomes answers: each method's front end, site head and tracker."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from csi_agent.errors import UserError

if TYPE_CHECKING:  # `--help` lists the methods, and should not wait for NumPy.
    from csi_agent.estimating.contract import Method
    from csi_agent.model import Model

# The name in a model's metadata -> the module and the class that runs such a model.
METHODS = {
    "meta": ("meta", "MetaMethod"),
    "pretrain": ("papers.cnn", "CnnMethod"),
    "transfer": ("papers.cnn", "CnnMethod"),
    "maml": ("papers.cnn", "CnnMethod"),
    "gaussian": ("papers.distributions", "GaussianMethod"),
    "kl": ("papers.distributions", "DivergenceMethod"),
    "ffnn-ensemble": ("papers.ensemble", "EnsembleMethod"),
    "lstm-ensemble": ("papers.ensemble", "EnsembleMethod"),
}


def load(path: Path | str | None = None) -> "Method":
    """The method of a model file, or (None) of the shipped one."""
    from csi_agent.model import Model

    return of(Model.load(path))


def of(model: "Model") -> "Method":
    name = model.metadata["method"]
    if name not in METHODS:
        raise UserError(
            f"{model.name} needs the method {name!r}, and this csi-agent knows "
            f"{', '.join(METHODS)}. Upgrade csi-agent, or train the model again."
        )
    module, runner = METHODS[name]
    return getattr(import_module(f"csi_agent.estimating.{module}"), runner)(model)

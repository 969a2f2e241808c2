"""What other rooms have taught: how the encoder's embedding changes as a crowd grows.

Each dimension follows a curve in the count. The curves' coefficients are Gaussian across rooms,
so a site's lessons update them with one linear solve. Training differentiates through that same
solve, which is why it is written for NumPy and torch alike (`xp`).
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Any

Array = Any  # of `xp`
TERMS = 3
PRIORS = ("walking", "alone", "still")  # walkers on several links, and on one; people who sit


def curve_terms(xp: ModuleType, counts: Array) -> Array:
    """[..., term]. Each further person adds less, so curves run in the count's logarithm."""
    growth = xp.log(counts / 3)
    return xp.stack([xp.ones_like(growth), growth, growth**2], -1)


@dataclass(frozen=True)
class Prior:
    """In units where one second of embedding has noise of variance 1."""

    mean: Array  # [term * dimension]
    precision: Array  # [term * dimension, term * dimension]
    visit: Array  # [dimension]: variance from one group of people to the next

    def narrowed(self, share: float) -> "Prior":
        """With this share of its variance, between rooms and between visits."""
        return Prior(self.mean, self.precision / share, self.visit * share)

    def expect(
        self, xp: ModuleType, taught: Array, means: Array, seconds: Array, counts: Array
    ) -> tuple[Array, Array]:
        """The mean and variance of a visit's embedding at `counts`, [..., count, dimension].

        `means` [..., lesson, dimension] were taught at the counts `taught`, for `seconds` each.
        """
        size, width = len(self.mean), len(self.visit)
        weights = seconds[..., None] / (1 + seconds[..., None] * self.visit)
        known, asked = curve_terms(xp, taught), curve_terms(xp, counts)
        batch = means.shape[:-2]
        each = xp.diag(xp.ones_like(self.visit))
        gained = xp.einsum("...ja,...jb,...jd->...abd", known, known, weights)
        gained = xp.einsum("...abd,de->...adbe", gained, each).reshape(*batch, size, size)
        covariance = xp.linalg.inv(self.precision + gained)
        pull = xp.einsum("...ja,...jd->...ad", known, weights * means).reshape(*batch, size)
        curves = covariance @ (self.precision @ self.mean + pull)[..., None]
        blocks = covariance.reshape(*batch, TERMS, width, TERMS, width)
        variance = xp.einsum("...na,...adbd,...nb->...nd", asked, blocks, asked)
        return asked @ curves.reshape(*batch, TERMS, width), variance + self.visit


def read_priors(arrays: Mapping[str, Array]) -> dict[str, Prior]:
    """From a model's arrays, `NAME.PART`. A plain `PART` serves every name."""
    return {
        name: Prior(
            *(
                arrays.get(f"{name}.{x.name}", arrays.get(x.name)).astype(float)
                for x in fields(Prior)
            )
        )
        for name in PRIORS
    }

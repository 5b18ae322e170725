"""Fits readers' thresholds by penalised marginal likelihood, with jackknife replicates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import logit

from analysis.statistics.jackknife import Floats, Ints
from analysis.statistics.ordinal_likelihood import REACH, Likelihood

# Weak priors keep a threshold finite when a reader never uses a grade. Standard deviations:
AROUND_ZERO = 10.0
AROUND_PANEL = 3.0
GAP_WEIGHT = 0.25  # times the log of the gap between neighbouring thresholds

MOST_NODES = 400


@dataclass(frozen=True, eq=False)
class Replicates:
    """The first axis holds the estimate, and then its value without each group of items."""

    thresholds: Floats  # by reader and boundary
    spread: Floats


@dataclass(frozen=True, eq=False)
class OrdinalFit:
    parameters: Floats
    readers: int
    gradients: sparse.csr_array  # items by parameters
    curvature: Floats
    converged: bool

    def without_each(self, groups: Ints) -> Replicates:
        """`groups` is by item, without gaps. One Newton step stands for each refit."""
        members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        pulls = (members @ self.gradients).toarray()
        pulls = (pulls - pulls.mean(axis=0)) * len(pulls) / max(len(pulls) - 1, 1)
        steps = np.linalg.solve(self.curvature, pulls.T).T
        every = np.vstack([self.parameters, self.parameters - steps])
        return Replicates(every[:, :-1].reshape(len(every), self.readers, -1), every[:, -1])


def fit_ordinal(item: Ints, reader: Ints, level: Ints) -> OrdinalFit:
    """Items, readers and levels are numbered without gaps."""
    shares = np.bincount(level).cumsum()[:-1] / len(level)
    start = np.tile(1.4 * logit(shares), (reader.max() + 1, 1))
    start[:, 1:] = np.log(np.diff(start))
    free, nodes = np.append(start, 1.8), 0
    while nodes < _nodes_needed(free[-1], item):
        nodes = _nodes_needed(1.2 * free[-1], item)
        problem = _Problem(Likelihood(item, reader, level, nodes))
        free, converged = problem.solve(free)
    parameters = problem.natural(free)
    return OrdinalFit(parameters, len(start), *problem.derivatives(parameters), converged)


def _nodes_needed(spread: float, item: Ints) -> int:
    """Enough to resolve an item's posterior, which narrows as it gains readers.

    On a coarser grid, qualities snap to the nodes and the thresholds drift with them.
    """
    step = min(0.8, 2.2 / np.sqrt(np.bincount(item).max()))
    return int(np.clip(2 * REACH * spread / step, 25, MOST_NODES))


class _Problem:
    def __init__(self, model: Likelihood) -> None:
        self.model, readers = model, model.readers
        apart = np.kron(np.eye(readers) - 1 / readers, np.eye(model.levels - 1))
        self.precision = np.pad(apart / AROUND_PANEL**2, (0, 1))
        self.precision += np.eye(len(self.precision)) / AROUND_ZERO**2

    def solve(self, start: Floats) -> tuple[Floats, bool]:
        own = [(-60.0, 60.0)] + [(-15.0, 4.0)] * (self.model.levels - 2)
        found = minimize(
            self.objective,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[*own * self.model.readers, (0.05, 30.0)],
            options={"maxiter": 1000, "maxcor": 30, "ftol": 1e-12, "gtol": 1e-7},
        )
        return found.x, bool(np.abs(found.jac[:-1]).max() < 1e-3)

    def natural(self, free: Floats) -> Floats:
        """The optimiser moves each reader's first threshold and the logs of the gaps."""
        steps = free[:-1].reshape(self.model.readers, -1).copy()
        steps[:, 1:] = np.exp(steps[:, 1:])
        return np.append(steps.cumsum(axis=1), free[-1])

    def objective(self, free: Floats) -> tuple[float, Floats]:
        """What to minimise, and its gradient, scaled to the size of one reader's share."""
        model, parameters = self.model, self.natural(free)
        likelihood, posterior = model.posterior(parameters)
        pull = self.precision @ parameters
        gradient = model.gradient(parameters, posterior) - pull
        later = gradient[:-1].reshape(model.readers, -1)[:, ::-1].cumsum(axis=1)[:, ::-1]
        log_gaps = free[:-1].reshape(model.readers, -1)[:, 1:]
        later[:, 1:] = later[:, 1:] * np.exp(log_gaps) + GAP_WEIGHT
        value = likelihood - parameters @ pull / 2 + GAP_WEIGHT * log_gaps.sum()
        scale = -model.readers / len(model.item)
        return scale * value, scale * np.append(later, gradient[-1])

    def derivatives(self, parameters: Floats) -> tuple[sparse.csr_array, Floats]:
        """Each item's gradient, and the curvature of the whole with its priors."""
        model = self.model
        posterior = model.posterior(parameters)[1]
        gradients = model.item_gradients(parameters, posterior)
        steps = np.diff(np.eye(model.levels - 1), axis=0)
        gaps = np.diff(parameters[:-1].reshape(model.readers, -1))
        curvature = model.information(parameters, posterior, gradients) + self.precision
        curvature[:-1, :-1] += block_diag(*(GAP_WEIGHT * steps.T @ (steps / gaps[..., None] ** 2)))
        return gradients, curvature

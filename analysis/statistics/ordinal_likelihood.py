"""P(reader r gives item i at most level k) = logistic(threshold[r, k] - quality[i]).

Qualities are normal with mean zero and are integrated out on a grid, so an item with two ratings
does not bias the thresholds as a parameter of its own would. Parameters are the thresholds, reader
by reader, and then the spread of quality. A *cell* is one level of one reader; it lies between a
lower and an upper threshold.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, log_softmax

from analysis.statistics.jackknife import Floats, Ints

REACH = 5  # of the grid, in standard deviations
CHUNK = 4096  # ratings
NEGLIGIBLE = 1e-7  # an item's weight on a node

Slopes = tuple[Floats, Floats, Floats]


class Likelihood:
    """Items, readers and levels are numbered without gaps."""

    def __init__(self, item: Ints, reader: Ints, level: Ints, nodes: int) -> None:
        self.nodes = np.linspace(-REACH, REACH, nodes)
        self.log_weights = log_softmax(-(self.nodes**2) / 2)
        self.readers, self.levels = int(reader.max()) + 1, int(level.max()) + 1
        self.item, self.cell = item, reader * self.levels + level
        self.items, self.cells = int(item.max()) + 1, self.readers * self.levels
        self.ratings = self._by_item_and_cell(np.ones(len(item)))

    def posterior(self, parameters: Floats) -> tuple[float, Floats]:
        """The log likelihood, and each item's weight on each node."""
        low, high, width = self._edges(parameters)
        joint = self.ratings @ (log_expit(high) + log_expit(-low) + np.log(-np.expm1(-width)))
        joint += self.log_weights
        peak = joint.max(axis=1, keepdims=True)
        joint -= peak
        # Denormal numbers would slow everything that follows.
        np.exp(np.maximum(joint, -100, out=joint), out=joint)
        total = joint.sum(axis=1, keepdims=True)
        joint /= total
        return float((np.log(total) + peak).sum()), joint

    def gradient(self, parameters: Floats, posterior: Floats) -> Floats:
        expected = self.ratings.T @ posterior
        low, high, spread = ((expected * slope).sum(axis=1) for slope in self._slopes(parameters))
        lower, upper = self._bounds()
        return np.append(low[lower] + high[upper], spread.sum())

    def item_gradients(self, parameters: Floats, posterior: Floats) -> sparse.csr_array:
        """Items by parameters."""
        slopes, values = np.stack(self._slopes(parameters), axis=1), np.empty((len(self.item), 3))
        for start in range(0, len(values), CHUNK):
            rows = slice(start, start + CHUNK)
            weights = posterior[self.item[rows]]
            values[rows] = np.einsum("nq,nsq->ns", weights, slopes[self.cell[rows]])
        low, high, spread = (self._by_item_and_cell(side) for side in values.T)
        lower, upper = self._bounds()
        by_spread = sparse.csr_array(spread.sum(axis=1)[:, None])
        return sparse.csr_array(sparse.hstack([low[:, lower] + high[:, upper], by_spread]))

    def information(
        self, parameters: Floats, posterior: Floats, gradients: sparse.csr_array
    ) -> Floats:
        """By Louis's identity: what known qualities would give, less the variance of the score."""
        information = self._information_given_quality(parameters, self.ratings.T @ posterior)
        information += (gradients.T @ gradients).toarray()
        slopes, variance = self._slopes(parameters), sparse.csr_array(information.shape)
        for node in np.flatnonzero((posterior > NEGLIGIBLE).any(axis=0)):
            items = np.flatnonzero(posterior[:, node] > NEGLIGIBLE)
            near = self.ratings[items]
            squares = near.T @ (near * posterior[items, node, None])
            scores = self._scores(*(slope[:, node] for slope in slopes))
            variance += scores @ squares @ scores.T
        information -= variance.toarray()
        return information

    def _by_item_and_cell(self, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (self.item, self.cell)), shape=(self.items, self.cells))

    def _bounds(self) -> tuple[Ints, Ints]:
        """For each threshold, the cell that it bounds from below and the one from above."""
        cells = np.arange(self.cells).reshape(self.readers, self.levels)
        return cells[:, 1:].ravel(), cells[:, :-1].ravel()

    def _scores(self, low: Floats, high: Floats, spread: Floats) -> sparse.csr_array:
        """Parameters by cells, from each cell's three slopes."""
        lower, upper = self._bounds()
        values = np.append(np.column_stack([high[upper], low[lower]]), spread)
        cells = np.append(np.column_stack([upper, lower]), np.arange(self.cells))
        return sparse.csr_array((values, cells, [*range(0, 2 * len(lower) + 1, 2), len(cells)]))

    def _edges(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Each cell's lower and upper threshold less the quality at each node, and its width."""
        padded = np.full((self.readers, self.levels + 1), np.inf)
        padded[:, 0], padded[:, 1:-1] = -np.inf, parameters[:-1].reshape(self.readers, -1)
        low, high = padded[:, :-1].reshape(-1, 1), padded[:, 1:].reshape(-1, 1)
        quality = parameters[-1] * self.nodes
        return low - quality, high - quality, high - low

    def _slopes(self, parameters: Floats) -> Slopes:
        """Of a cell's log probability at each node: by lower threshold, upper one and spread."""
        low, high, width = self._edges(parameters)
        below, above, narrow = expit(low), expit(-high), 1 / np.expm1(width)
        return -below - narrow, above + narrow, (below - above) * self.nodes

    def _information_given_quality(self, parameters: Floats, expected: Floats) -> Floats:
        _, high, width = self._edges(parameters)
        lower, upper = self._bounds()
        density = (expected[lower] + expected[upper]) * expit(high[upper]) * expit(-high[upper])
        narrow = 1 / np.expm1(width[:, 0])
        squeeze = expected.sum(axis=1) * narrow * (1 + narrow)
        thresholds = np.diag(density.sum(axis=1) + squeeze[lower] + squeeze[upper])
        # Neighbours share a cell. A reader's top cell has no width to squeeze, so it adds zero.
        shared = np.diag(squeeze[lower][:-1], 1)
        information = np.pad(thresholds - shared - shared.T, (0, 1))
        information[-1, :-1] = information[:-1, -1] = -density @ self.nodes
        information[-1, -1] = density.sum(axis=0) @ self.nodes**2
        return information

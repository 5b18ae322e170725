"""Lesion-wise detection and overlap. A lesion is a 26-connected component."""

from dataclasses import dataclass

import numpy as np

from segmentation.metrics.runs import Indices, Runs


@dataclass(frozen=True)
class Lesions:
    """A reference lesion is found if the prediction shares a voxel with it."""

    found: int
    missed: int
    false: int  # predicted lesions that touch no reference lesion
    dice_sum: float  # of each reference lesion with the predicted lesions that touch it

    @property
    def dice(self) -> float:
        """The mean over reference lesions and false ones, which score 0."""
        return self.dice_sum / (self.found + self.missed + self.false)

    @property
    def f1(self) -> float:
        return 2 * self.found / (2 * self.found + self.missed + self.false)


def match_lesions(reference: Runs, prediction: Runs) -> Lesions:
    true_labels, predicted_labels = _lesion_of_each(reference), _lesion_of_each(prediction)
    true_sizes = np.bincount(true_labels, reference.lengths)
    predicted_sizes = np.bincount(predicted_labels, prediction.lengths)

    a, b = prediction.meeting(reference.starts, reference.stops)
    lengths = np.minimum(reference.stops[a], prediction.stops[b])
    lengths -= np.maximum(reference.starts[a], prediction.starts[b])
    width = predicted_sizes.size + 1
    links, link = np.unique(true_labels[a] * width + predicted_labels[b], return_inverse=True)
    shared = np.bincount(link, lengths)
    true, predicted = np.divmod(links, width)
    found, lesion = np.unique(true, return_inverse=True)
    sizes = true_sizes[found] + np.bincount(lesion, predicted_sizes[predicted])
    return Lesions(
        found=found.size,
        missed=true_sizes.size - found.size,
        false=predicted_sizes.size - np.unique(predicted).size,
        dice_sum=float((2 * np.bincount(lesion, shared) / sizes).sum()),
    )


def _lesion_of_each(runs: Runs) -> Indices:
    """From 0. Each run points to an earlier one of its lesion, and in the end to the first."""
    row, plane = runs.shape[2], runs.shape[1] * runs.shape[2]
    first = np.arange(runs.starts.size)
    # The next row, and the three nearest of the next plane; one at a time, to spare memory.
    for step in (row, plane, plane - row, plane + row):
        if not first.any():  # all are one lesion already
            break
        a, b = runs.meeting(runs.starts + step - 1, runs.stops + step + 1)
        while (apart := first[a] != first[b]).any():
            a, b = first[a[apart]], first[b[apart]]
            np.minimum.at(first, np.maximum(a, b), np.minimum(a, b))
            while not np.array_equal(further := first[first], first):
                first = further
    numbers: Indices = np.cumsum(first == np.arange(first.size)) - 1
    return numbers[first]

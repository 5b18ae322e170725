"""Brain MRI as the 2024 paper prepared it: rigid registration, brain extraction and N4."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import SimpleITK as sitk

from segmentation.errors import SegmentationError
from segmentation.geometry import image_on_grid, mask_on_grid, same_lattice
from segmentation.volume import Volume

# Adult brains stay well under this; a head with its scalp does not.
LARGEST_BRAIN_ML = 2200
N4_SPACING_MM = 5.0


def align_and_extract(
    images: Sequence[Volume], brain: Volume | None
) -> tuple[list[Volume], Volume]:
    """The images and the brain on the first image's grid, whose axes are in RAS order."""
    fixed, stripped = images[0], is_stripped(images[0])
    aligned = [fixed]
    for image in images[1:]:
        # Sequences that were stripped on one grid have been registered already.
        done = stripped and same_lattice(image.grid, fixed.grid) and is_stripped(image)
        aligned.append(image_on_grid(image if done else register(image, fixed), fixed.grid))
    if brain is not None:
        brain = mask_on_grid(brain, fixed.grid)
    else:
        brain = Volume(fixed.array != 0, fixed.affine) if stripped else extract_brain(fixed)
    if not brain.array.any():
        raise SegmentationError("The brain mask is empty.")
    return aligned, brain


def is_stripped(image: Volume) -> bool:
    filled = np.count_nonzero(image.array)
    return bool(filled < 0.7 * image.array.size and filled * image.grid.voxel_ml < LARGEST_BRAIN_ML)


def register(moving: Volume, fixed: Volume) -> Volume:
    """The same voxels, rigidly moved to where they share most information with `fixed`."""
    target, source = _shrunk(_itk(fixed), 2.0), _shrunk(_itk(moving), 2.0)
    transform = sitk.Euler3DTransform()
    middle = [(size - 1) / 2 for size in target.GetSize()]
    transform.SetCenter(target.TransformContinuousIndexToPhysicalPoint(middle))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricSamplingStrategy(method.RANDOM)
    share = min(1.0, 50_000 / target.GetNumberOfPixels())
    method.SetMetricSamplingPercentagePerLevel(
        [min(1.0, 16 * share), min(1.0, 4 * share), share], 1
    )
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(2.0, 0.01, 100, 0.6, 1e-8)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([4, 2, 0])
    method.SetInitialTransform(transform, inPlace=True)
    try:
        method.Execute(target, source)
    except RuntimeError as error:
        raise SegmentationError(
            "The sequences could not be registered. Check that they show the same head."
        ) from error
    fixed_to_moving = np.eye(4)
    fixed_to_moving[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    fixed_to_moving[:3, 3] = transform.TransformPoint((0.0, 0.0, 0.0))
    return Volume(moving.array, np.linalg.inv(fixed_to_moving) @ moving.affine)


def extract_brain(head: Volume) -> Volume:
    """By deepbet. The head's axes must be in RAS order."""
    try:
        from deepbet.bet import BrainExtraction
    except ImportError as error:
        raise SegmentationError(
            "The images show the skull, and no brain mask was given. Give one, use stripped "
            "images, or install SegPanel's `brain` extra."
        ) from error
    extraction = BrainExtraction()
    try:
        probability = extraction.run_model(np.array(head.array, np.float32, order="C"))
        return Volume(extraction.postprocess(probability > 0.5), head.affine)
    except (AssertionError, ValueError) as error:
        raise SegmentationError("No brain was found in the image. Give a brain mask.") from error


def correct_bias(image: Volume, brain: Volume) -> Volume:
    """N4. The field is smooth, so it is fitted on a coarse grid."""
    full = _itk(image)
    coarse = _shrunk(full, N4_SPACING_MM)
    inside = _shrunk(_itk(Volume(brain.array & (image.array > 0), image.affine)), N4_SPACING_MM)
    if not (sitk.GetArrayViewFromImage(inside) > 0.9).any():
        raise SegmentationError("A sequence has no signal inside the brain.")
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    # One level: a finer field takes a large tumour for bias, and removes much of its contrast.
    n4.SetMaximumNumberOfIterations([20])
    n4.Execute(coarse, inside > 0.9)
    field = sitk.Resample(
        n4.GetLogBiasFieldAsImage(coarse), full, useNearestNeighborExtrapolator=True
    )
    return Volume(image.array / np.exp(sitk.GetArrayViewFromImage(field).T), image.affine)


def _itk(volume: Volume) -> Any:
    # ITK names its world LPS, but only relations between images matter here, so RAS serves.
    image = sitk.GetImageFromArray(np.ascontiguousarray(volume.array.T, np.float32))
    spacing = volume.grid.spacing_mm
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    image.SetDirection((volume.affine[:3, :3] / spacing).ravel().tolist())
    return image


def _shrunk(image: Any, spacing_mm: float) -> Any:
    factors = [
        max(1, min(round(spacing_mm / spacing), size // 8))
        for spacing, size in zip(image.GetSpacing(), image.GetSize(), strict=True)
    ]
    return sitk.BinShrink(image, factors)

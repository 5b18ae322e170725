"""What the metrics are called in 2D, where a volume is an area and a pixel may have no size."""

import re
from dataclasses import replace

from segmentation.metrics.catalogue import METRICS, Metric
from segmentation.volume import Scan

_IN_2D = {
    "reference_volume_ml": ("reference_area_mm2", "Reference area", "mm²"),
    "prediction_volume_ml": ("prediction_area_mm2", "Predicted area", "mm²"),
    "reference_area_mm2": ("reference_area_mm2", "Reference area", "mm²"),
    "prediction_area_mm2": ("prediction_area_mm2", "Predicted area", "mm²"),
    "surface_area_mm2": ("perimeter_mm", "Perimeter", "mm"),
    "sphericity": ("circularity", "Circularity", ""),
}


def _on_picture(metric: Metric, *, in_pixels: bool) -> Metric:
    name, label, unit = _IN_2D.get(metric.name, (metric.name, metric.label, metric.unit))
    if in_pixels:
        name, label, unit = (re.sub("mm[2²]?$", "px", text) for text in (name, label, unit))
    return replace(metric, name=name, label=label, unit=unit.replace("voxels", "pixels"))


_ALL = [
    (name, _on_picture(metric, in_pixels=in_pixels))
    for name, metric in METRICS.items()
    for in_pixels in (False, True)
]
# The names that only pictures have: their metrics, and what each is called for a volume.
PICTURE_METRICS = {metric.name: metric for _, metric in _ALL if metric.name not in METRICS}
VOLUME_NAMES = {metric.name: name for name, metric in _ALL if metric.name in PICTURE_METRICS}


def name_on(scan: Scan, name: str) -> str:
    """A metric's name for masks on such a grid."""
    return _on_picture(METRICS[name], in_pixels=scan.in_pixels).name if scan.picture else name

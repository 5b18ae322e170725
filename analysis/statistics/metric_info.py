"""What an analysis knows of a metric. Pages read it too, so this loads no pandas."""

from dataclasses import dataclass
from typing import Literal

UNCERTAINTY = "uncertainty"  # the group of a model's own measures
OTHER = "other"  # the group of metrics that nobody described


@dataclass(frozen=True)
class MetricInfo:
    label: str
    group: str = OTHER
    unit: str = ""
    better: Literal["higher", "lower", "zero"] | None = None
    usual: bool = True  # of many metrics, only the usual ones are ranked

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

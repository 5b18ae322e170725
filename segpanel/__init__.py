"""SegPanel in Python: score masks, analyse ratings and train models, with no site or database."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any


def _require_own(package: str) -> None:
    """Python looks beside the user's script first, and these are likely names for a script."""
    found = find_spec(package)
    ours = Path(__file__).parents[1] / package / "__init__.py"
    if found and found.origin and not (ours.exists() and ours.samefile(found.origin)):
        file = Path(found.origin)
        hiding = file.parent if found.submodule_search_locations else file
        raise ImportError(f'{hiding} hides SegPanel\'s own package "{package}". Rename it.')


for _package in ("analysis", "segmentation", "studyapp"):
    _require_own(_package)

# Each loads on first use, so that scoring a mask waits for neither the statistics nor torch.
_MODULES = {
    "__version__": "studyapp",
    "Agreement": "segpanel._ratings",
    "AnalysisError": "analysis.errors",
    "Scorecard": "segpanel._scorecard",
    "SegmentationError": "segmentation.errors",
    "Volume": "segmentation.volume",
    "agreement": "segpanel._ratings",
    "compare": "segpanel._models",
    "fuse": "studyapp.standalone.fusing",
    "list_labels": "segmentation.io.read",
    "metrics": "segpanel._masks",
    "predict": "studyapp.standalone.learning",
    "read_image": "segmentation.io.read",
    "read_mask": "segmentation.io.read",
    "scorecard": "segpanel._scorecard",
    "train": "studyapp.standalone.learning",
    "uncertainty": "studyapp.standalone.model_outside",
    "write_nifti": "segmentation.io.nifti",
}

if TYPE_CHECKING:
    from analysis.errors import AnalysisError as AnalysisError
    from segmentation.errors import SegmentationError as SegmentationError
    from segmentation.io.nifti import write_nifti as write_nifti
    from segmentation.io.read import list_labels as list_labels
    from segmentation.io.read import read_image as read_image
    from segmentation.io.read import read_mask as read_mask
    from segmentation.volume import Volume as Volume
    from segpanel._masks import metrics as metrics
    from segpanel._models import compare as compare
    from segpanel._ratings import Agreement as Agreement
    from segpanel._ratings import agreement as agreement
    from segpanel._scorecard import Scorecard as Scorecard
    from segpanel._scorecard import scorecard as scorecard
    from studyapp import __version__ as __version__
    from studyapp.standalone.fusing import fuse as fuse
    from studyapp.standalone.learning import predict as predict
    from studyapp.standalone.learning import train as train
    from studyapp.standalone.model_outside import uncertainty as uncertainty
else:
    __all__ = [name for name in _MODULES if name != "__version__"]

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'segpanel' has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return list(_MODULES)

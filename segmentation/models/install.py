"""Training and prediction need libraries that a plain install leaves out."""

from importlib.util import find_spec

from segmentation.errors import SegmentationError

LIBRARIES = ("torch", "safetensors", "SimpleITK")
INSTALL_HINT = (
    "Training and segmenting need SegPanel's models extra. In the folder that you installed "
    'SegPanel from, run: pip install ".[models]"'
)


def installed() -> bool:
    return all(find_spec(name) for name in LIBRARIES)


def require_installed() -> None:
    if not installed():
        raise SegmentationError(INSTALL_HINT)

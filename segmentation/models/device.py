"""Where a network runs, and in what precision."""

import logging
from dataclasses import dataclass

import torch
from torch.nn import functional

from segmentation.errors import SegmentationError

logger = logging.getLogger(__name__)

TILE_BYTES = 2**23 * 330
# Of a voxel in prediction. Without oneDNN, a convolution first copies each voxel 27 times.
VOXEL_BYTES, VOXEL_BYTES_WITHOUT_ONEDNN = 330, 2150
CPU_STEP_VOXELS, GPU_STEP_VOXELS = 2**17, 2**22
TRAINING_VOXEL_BYTES = 2048  # with room for cuDNN's workspace
# Only torch's own CUDA allocator has an error class: not the CPU's, the driver, cuBLAS or cuDNN.
# cuDNN "finds no engine" when none fits; `choose_device` has seen that it has some.
_OUT_OF_MEMORY = (
    "allocate memory",
    "not enough memory",
    "out of memory",
    "_ALLOC_FAILED",
    "_ALLOCATION_FAILED",
    "unable to find an engine",
)


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: torch.dtype

    @property
    def is_gpu(self) -> bool:
        return self.place.type == "cuda"

    @property
    def tile_voxels(self) -> int:
        """How many voxels to predict at once."""
        lean = self.is_gpu or torch.backends.mkldnn.is_available()
        return TILE_BYTES // (VOXEL_BYTES if lean else VOXEL_BYTES_WITHOUT_ONEDNN)

    @property
    def step_voxels(self) -> int:
        """How many voxels to learn from at once. A card's free memory would vary between runs."""
        if not self.is_gpu:
            return CPU_STEP_VOXELS
        total_bytes: int = torch.cuda.get_device_properties(self.place).total_memory
        return min(total_bytes // TRAINING_VOXEL_BYTES, GPU_STEP_VOXELS)

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.place) if self.is_gpu else "CPU"
        return f"{name}, {str(self.precision).removeprefix('torch.')}"


def choose_device(name: str = "auto", *, full_precision: bool = False) -> Device:
    """A GPU if one works, else the CPU; bfloat16 only where the hardware computes in it."""
    if name in ("auto", "cuda") and torch.cuda.is_available():
        try:
            return _tried_gpu(full_precision)
        except RuntimeError as error:  # such as a card that this build of torch has no code for
            cause = f"The GPU cannot run a convolution ({str(error).strip().splitlines()[0]})."
            if name == "cuda":
                raise SegmentationError(
                    f"{cause} Install a build of torch that suits it, or choose the CPU."
                ) from error
            logger.warning("%s The CPU is used.", cause)
    elif name not in ("auto", "cpu"):
        raise SegmentationError(f"This computer has no device {name!r}. Choose auto or cpu.")
    native = (
        torch.cpu.get_capabilities().get("avx512_bf16") and torch.backends.mkldnn.is_available()
    )
    reduced = native and not full_precision
    return Device(torch.device("cpu"), torch.bfloat16 if reduced else torch.float32)


def _tried_gpu(full_precision: bool) -> Device:
    reduced = torch.cuda.is_bf16_supported(including_emulation=False) and not full_precision
    torch.backends.cudnn.allow_tf32 = not full_precision  # TF32 keeps 10 of the 23 bits
    device = Device(torch.device("cuda"), torch.bfloat16 if reduced else torch.float32)
    ones = torch.ones(8, 8, 3, 3, 3, dtype=device.precision, device=device.place)
    functional.conv3d(ones, ones, padding=1).sum().item()  # waits, so that a failure shows here
    return device


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in _OUT_OF_MEMORY
    )

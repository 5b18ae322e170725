"""Where a network runs, and in what precision."""

from dataclasses import dataclass

import torch

from segmentation.errors import SegmentationError


@dataclass(frozen=True)
class Device:
    place: torch.device
    precision: torch.dtype

    @property
    def is_gpu(self) -> bool:
        return self.place.type == "cuda"

    def __str__(self) -> str:
        name = torch.cuda.get_device_name(self.place) if self.is_gpu else "CPU"
        return f"{name}, {str(self.precision).removeprefix('torch.')}"


def choose_device(name: str = "auto", *, full_precision: bool = False) -> Device:
    """CUDA if there is one, else the CPU; bfloat16 only where the hardware computes in it."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        native = (
            torch.cpu.get_capabilities().get("avx512_bf16") and torch.backends.mkldnn.is_available()
        )
    elif name == "cuda" and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        torch.backends.cudnn.allow_tf32 = not full_precision  # TF32 keeps 10 of the 23 bits
    else:
        raise SegmentationError(f"This computer has no device {name!r}. Choose auto or cpu.")
    reduced = native and not full_precision
    return Device(torch.device(name), torch.bfloat16 if reduced else torch.float32)


def is_out_of_memory(error: BaseException) -> bool:
    # Only torch's own CUDA allocator has an error class: not the CPU's, the driver or cuBLAS.
    signs = ("allocate memory", "not enough memory", "out of memory", "_ALLOC_FAILED")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in signs
    )

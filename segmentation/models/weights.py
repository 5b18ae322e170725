"""Networks and checkpoints as safetensors, which hold numbers only and so run no code."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

from segmentation.errors import SegmentationError
from segmentation.models.files import atomic_file
from segmentation.models.network import UNet, new_network
from segmentation.models.plan import Plan
from segmentation.models.recipes import Recipe
from segmentation.models.steps import Learner


def pack_networks(networks: Sequence[UNet]) -> bytes:
    return _packed(nn.ModuleList(networks).state_dict())


def unpack_networks(content: bytes, plan: Plan, recipe: Recipe) -> list[UNet]:
    networks = [new_network(plan, recipe, 0) for _ in range(recipe.network_count)]
    try:
        nn.ModuleList(networks).eval().load_state_dict(load(content))
    except (SafetensorError, RuntimeError) as error:
        raise SegmentationError("The model's weights do not fit its description.") from error
    return networks


def save_checkpoint(path: Path, learner: Learner, facts: Mapping[str, Any]) -> None:
    with atomic_file(path) as file:
        file.write(_packed(learner.state(), {"facts": json.dumps(facts)}))


def load_checkpoint(path: Path, learner: Learner) -> Any:
    """Restore the network and its optimiser, and give the facts that were saved with them."""
    try:
        with safe_open(path, "pt") as file:
            for name, tensor in learner.state().items():
                tensor.copy_(file.get_tensor(name))
            return json.loads(file.metadata()["facts"])
    except (SafetensorError, RuntimeError, ValueError) as error:
        raise SegmentationError(
            f"The checkpoint {path.name} is damaged. Delete it to train that network again."
        ) from error


def _packed(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return save({name: value.cpu().contiguous() for name, value in tensors.items()}, metadata)

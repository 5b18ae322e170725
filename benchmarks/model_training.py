"""Training steps per second on the lung crops, beside a plain MONAI loop.

    python benchmarks/model_training.py DATA

Both train the lung-ct-2020 network with soft Dice, in one precision, on batches of one size,
drawn near the foreground from volumes that are already prepared and in memory,
with left-right flips.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import torch
from monai import transforms
from monai.data import CacheDataset, DataLoader
from monai.losses import DiceLoss

from segmentation.io.cases import load_case
from segmentation.models.cases import CaseData
from segmentation.models.device import choose_device
from segmentation.models.network import UNet
from segmentation.models.patches import example_of
from segmentation.models.plan import make_plan
from segmentation.models.preprocessing import fingerprint, labels_of, pick_sequences, prepare
from segmentation.models.recipes import RECIPES
from segmentation.models.steps import Learner
from studyapp.standalone.manifests import read_manifest

RECIPE = RECIPES["lung-ct-2020"]
ROUNDS, STEPS = 5, 8


def our_steps(arrays, plan, device):
    examples = [
        example_of(lambda a=images: a, lambda a=labels: a, [True]) for images, labels in arrays
    ]
    learner = Learner(plan, RECIPE, 0, device)
    for number in itertools.count():
        yield learner.step(examples, number, 0.0)


def monai_steps(arrays, plan, device):
    keys, size = ["image", "label"], plan.patch[::-1]
    transform = transforms.Compose(
        [
            transforms.EnsureTyped(keys),
            transforms.SpatialPadd(keys, size),
            transforms.RandCropByPosNegLabeld(keys, "label", size, pos=2, neg=1),
            transforms.RandFlipd(keys, prob=0.5, spatial_axis=2),
        ]
    )
    items = [{"image": images, "label": np.float32(labels > 0)} for images, labels in arrays]
    dataset = CacheDataset(items, transform, progress=False)
    loader = DataLoader(dataset, batch_size=plan.batch, shuffle=True, drop_last=True)
    network, random = UNet(plan, RECIPE).to(device.place), np.random.default_rng(0)
    optimiser = torch.optim.AdamW(network.parameters())
    criterion = DiceLoss(sigmoid=True, smooth_nr=0, smooth_dr=1)
    while True:
        for batch in loader:
            reduced = device.precision != torch.float32
            with torch.autocast(device.place.type, device.precision, enabled=reduced):
                logits = network(
                    batch["image"].to(device.place), network.draw_masks(plan.batch, random)
                )
            loss = criterion(logits.float(), batch["label"].to(device.place))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            yield loss.item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    manifest = read_manifest(parser.parse_args().data / "lung" / "manifest.csv")
    loaded = [load_case(entry) for entry in manifest.cases if entry.split == "train"]
    cases = [
        CaseData(case.images, {"nodule": case.masks["reference", "nodule"].volume()})
        for case in loaded
    ]
    device = choose_device()
    prints = [
        fingerprint(pick_sequences(case.images, ["CT"]), [case.references["nodule"]])
        for case in cases
    ]
    plan = make_plan(RECIPE, ["CT"], ["nodule"], prints, device.step_voxels)
    prepared = [(case, prepare(case, plan)) for case in cases]
    arrays = [(one.array, labels_of(case, plan.structures, one.grid)) for case, one in prepared]
    loops = {
        "SegPanel": our_steps(arrays, plan, device),
        "MONAI": monai_steps(arrays, plan, device),
    }
    rates = {name: [] for name in loops}
    for _ in range(ROUNDS + 1):  # in turns, so that both meet the same machine; the first warms up
        for name, loop in loops.items():
            start = time.perf_counter()
            for _ in range(STEPS):
                next(loop)
            rates[name].append(STEPS / (time.perf_counter() - start))
    own, peer = (np.median(rates[name][1:]) for name in loops)
    print(f"{plan.batch} patches of {plan.patch} on {device}, {torch.get_num_threads()} threads")
    print(f"SegPanel {own:.1f} steps/s, MONAI {peer:.1f} steps/s: {own / peer:.2f} times")


if __name__ == "__main__":
    main()

"""Ten dropout samples of a real brain volume, beside MONAI's sliding window on the same network.

    python benchmarks/model_inference.py DATA MODEL

MODEL is a brain-mri-2024 model. Both sides get the same prepared volume, cropped to the brain, and
the same ten sets of dropout masks, and both return the mean probability. MONAI's best window is
found by timing one sample with each. Tuned, it has our precision and memory layout. Its slow
defaults are timed on two samples, times five.
"""

import argparse
import math
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from monai.inferers import sliding_window_inference

from segmentation.io.cases import load_case
from segmentation.models.cases import CaseData
from segmentation.models.prediction import Predictor
from segmentation.models.preprocessing import prepare
from studyapp.standalone.manifests import read_manifest


def ours(predictor, prepared, count):
    samples = predictor.segmenter.sampler.probabilities(prepared.array, [0])
    return sum(next(samples)[0] for _ in range(count)) / count


@torch.inference_mode()
def monai(predictor, array, count, *, tuned, **window):
    place = predictor.device.place
    layout = torch.channels_last_3d if tuned else torch.contiguous_format
    precision = predictor.device.precision if tuned else torch.float32
    image, total = torch.from_numpy(array)[None].to(place, precision, memory_format=layout), 0
    for sample in predictor.segmenter.sampler.samples[:count]:
        network = sample.network.to(place, memory_format=layout)

        def run(x, network=network, masks=sample.masks):
            with torch.autocast(place.type, precision, enabled=precision != torch.float32):
                return network(x.contiguous(memory_format=layout), masks)

        total = total + sliding_window_inference(image, predictor=run, **window).float().sigmoid()
    return (total[0, 0] / count).cpu().numpy()


def timed(function, count):
    start = time.perf_counter()
    result = function(count)
    return time.perf_counter() - start, result


def windows(shape, patch):
    """The training patch, the whole volume, and even divisions of it. Overlap only adds work."""
    yield {"roi_size": patch, "sw_batch_size": 4, "overlap": 0.0}
    for parts in (1, 2, 3, 4):
        size = [4 * math.ceil(length / parts / 4) for length in shape]
        yield {"roi_size": size, "sw_batch_size": 1, "overlap": 0.0}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    predictor = Predictor(arguments.model, samples=10)
    entry = read_manifest(arguments.data / "brain" / "manifest.csv").cases[0]
    prepared = prepare(CaseData(load_case(entry).images), predictor.description.plan)
    array, patch = prepared.array, predictor.description.plan.patch[::-1]
    print(f"{array.shape} on {predictor.device}, {torch.get_num_threads()} threads")
    exact = ours(Predictor(arguments.model, samples=10, full_precision=True), prepared, 10) >= 0.5

    def show(name, function, own=None):
        seconds, mean = timed(function, 10)
        mask, truth = (mean >= 0.5) & ~prepared.outside, exact & ~prepared.outside
        dice = 2 * np.sum(mask & truth) / (mask.sum() + truth.sum())
        ratio = f" ({seconds / own:.2f} times ours)" if own else ""
        print(f"{name}: {seconds:.1f} s{ratio}; Dice with our float32 mask {dice:.4f}", flush=True)
        return seconds

    ours(predictor, prepared, 1)
    own = show("SegPanel", partial(ours, predictor, prepared))
    tuned = partial(monai, predictor, array, tuned=True)
    best = min(windows(array.shape[1:], patch), key=lambda w: timed(partial(tuned, **w), 1)[0])
    show(f"MONAI, tuned, {best}", partial(tuned, **best), own)
    plain = partial(monai, predictor, array, tuned=False, roi_size=patch, sw_batch_size=1)
    seconds = 5 * timed(plain, 2)[0]
    print(f"MONAI, defaults: {seconds:.1f} s ({seconds / own:.2f} times ours)")


if __name__ == "__main__":
    main()

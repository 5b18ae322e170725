from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk

from segmentation import workers
from segmentation.io.read import voxel_count

GB = 2**30


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """16 cores and 64 GB free. Call it to put this process into control groups."""
    monkeypatch.setattr(workers, "_cores", lambda: 16)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    monkeypatch.setattr(workers, "_PROCESS_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(workers, "_GROUPS", tmp_path)

    def confine(line, limits):
        (tmp_path / "cgroup").write_text(f"{line}\n")
        for name, limit in limits.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{limit}\n")

    return confine


@pytest.mark.parametrize(("each_gb", "count"), [(1, 16), (10, 5), (100, 1)])
def test_cores_and_free_memory_both_limit_the_workers(machine, each_gb, count):
    assert workers.worker_count(each_gb * GB) == count


@pytest.mark.parametrize(
    ("line", "limits"),
    [
        ("0::/", {"memory.max": 4 * GB}),
        ("0::/job/step", {"job/memory.max": 4 * GB, "job/step/memory.max": "max"}),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4 * GB}),
    ],
)
def test_a_containers_limit_counts_and_not_its_hosts_memory(machine, line, limits):
    machine(line, limits)
    assert workers.worker_count(GB) == 3


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha"])
def test_a_larger_scan_is_given_more_memory(tmp_path, name):
    sitk.WriteImage(sitk.GetImageFromArray(np.zeros((5, 60, 70), np.uint8)), tmp_path / name)
    assert voxel_count(tmp_path / name) == 5 * 60 * 70
    unreadable = workers.bytes_for_files([([tmp_path / "absent.nii"], [])])
    assert workers.bytes_for_files([([tmp_path / name], [])]) > unreadable > 0

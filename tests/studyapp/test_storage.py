import errno
import io
import os
import shutil

import pytest
from django.core.files import File
from django.core.files.base import ContentFile

from studyapp import storage
from studyapp.config import durable
from studyapp.config.folder import Folder


def test_files_are_replaced_listed_and_removed_by_folder():
    for name in ["t/1/a", "t/1/deep/b", "t/10/c"]:
        storage.put(name, b"first")
    storage.put("t/1/a", b"second")
    assert storage.get("t/1/a") == b"second"
    assert {(f.name, f.size) for f in storage.files_in("t/1")} == {("t/1/a", 6), ("t/1/deep/b", 5)}
    storage.remove_folder("t/1")
    storage.remove_folder("t/1")
    assert [file.name for file in storage.files_in("t")] == ["t/10/c"]
    with pytest.raises(FileNotFoundError):
        storage.get("t/1/a")
    with pytest.raises(ValueError, match="empty key"):
        storage.remove_folder("")


def test_a_stack_is_read_from_any_place():
    data = bytes(range(256)) * 4096
    storage.put("t/k.stack", data)
    with storage.open_stack("t/k") as file:
        for start in (700_001, 3, len(data) - 5):
            file.seek(start)
            assert file.read(300_000) == data[start : start + 300_000]
    storage.remove_folder("t")


def test_a_write_that_breaks_off_leaves_the_earlier_file(tmp_path):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError(errno.EIO, "lost")
            return super().read(10)

    folder = Folder(tmp_path)
    folder.save("a", ContentFile(b"whole"))
    with pytest.raises(OSError, match="lost"):
        folder.save("a", File(Failing(b"x" * 100)))
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"whole"}


def test_a_file_that_windows_holds_open_is_removed_once_it_is_closed(tmp_path, monkeypatch):
    folder, remove, refusals = Folder(tmp_path), os.remove, []

    def refuse_twice(path):
        if len(refusals) < 2:
            refusals.append(path)
            raise PermissionError(errno.EACCES, "being used by another process")
        remove(path)

    folder.save("a", ContentFile(b"x"))
    monkeypatch.setattr(durable, "OPEN_FILE_PAUSES", (0, 0))
    monkeypatch.setattr(os, "remove", refuse_twice)
    folder.delete("a")
    assert list(tmp_path.iterdir()) == []


def test_files_never_take_the_last_of_the_disk(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=60 * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match="is full"):
        Folder(tmp_path).save("a", ContentFile(b"x"))
    assert list(tmp_path.iterdir()) == []

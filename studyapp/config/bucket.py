"""Stored files in an S3 bucket."""

import base64
import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from studyapp.config.folder import StoredFile

# A display file's header, or a few slices, in one request.
READ_AHEAD_BYTES = 256 * 1024


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """So that callers handle a bucket's failures as they do a disk's."""
    try:
        yield
    except (ClientError, BotoCoreError, Boto3Error) as error:
        code = error.response["Error"].get("Code") if isinstance(error, ClientError) else None
        kind = FileNotFoundError if code in ("404", "NoSuchKey") else OSError
        raise kind(f"The S3 storage failed: {error}") from error


def _add_md5(request: Any, **_: object) -> None:
    """Older stores refuse a bulk delete without it, and boto3 now sends only a CRC."""
    if "Content-MD5" not in request.headers:
        digest = hashlib.md5(request.body, usedforsecurity=False).digest()
        request.headers["Content-MD5"] = base64.b64encode(digest).decode()


class _Ranges(io.RawIOBase):
    """Fetches only the bytes that are read; django-storages would download the whole object."""

    def __init__(self, stored: Any) -> None:
        self._object = stored
        self._size: int = stored.content_length
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._fetch(self._size)

    @_as_os_errors()
    def _fetch(self, count: int) -> bytes:
        start, stop = self._position, min(self._position + count, self._size)
        if start >= stop:
            return b""
        data: bytes = self._object.get(Range=f"bytes={start}-{stop - 1}")["Body"].read()
        self._position += len(data)
        return data


class Bucket(S3Storage):  # type: ignore[misc]
    client_config = Config(
        s3={"addressing_style": "path"},
        connect_timeout=10,
        retries={"mode": "standard"},
        max_pool_connections=32,
    )

    def get_object_parameters(self, name: str) -> dict[str, str]:
        # Left to guess, the library would label .nii.gz as gzip-encoded, for proxies to unpack.
        return {"ContentType": "application/octet-stream"}

    @_as_os_errors()
    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        stored = self.bucket.Object(self._prefix("") + name)
        file = File(io.BufferedReader(_Ranges(stored), READ_AHEAD_BYTES), name)
        file.size = stored.content_length
        return file

    @_as_os_errors()
    def _save(self, name: str, content: "File[Any]") -> str:
        return str(super()._save(name, content))

    @_as_os_errors()
    def listdir(self, name: str) -> Any:
        return super().listdir(name)

    def walk(self, folder: str) -> Iterator[StoredFile]:
        top = len(self._prefix(""))
        with _as_os_errors():
            for stored in self.bucket.objects.filter(Prefix=self._prefix(folder)):
                yield StoredFile(stored.key[top:], stored.size, stored.last_modified)

    @_as_os_errors()
    def remove_folder(self, folder: str) -> None:
        """Removes all that it can, and then raises OSError if a file has stayed."""
        events = self.bucket.meta.client.meta.events
        events.register("before-sign.s3.DeleteObjects", _add_md5, unique_id="content-md5")
        replies = self.bucket.objects.filter(Prefix=self._prefix(folder)).delete()
        # The request as a whole succeeds even if the store refuses every key.
        if refused := [error for reply in replies for error in reply.get("Errors", [])]:
            codes = ", ".join(sorted({str(error.get("Code")) for error in refused}))
            raise OSError(f"The S3 storage kept {len(refused)} of the files to remove: {codes}")

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)

    def _prefix(self, folder: str) -> str:
        return "".join(f"{part}/" for part in (self.location, folder.strip("/")) if part)

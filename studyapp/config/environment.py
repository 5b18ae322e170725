"""Turn the operator's settings into Django's, and say what is wrong with one that will not do."""

import io
import re
import secrets
import sqlite3
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, parse_qs, parse_qsl, unquote, urlencode, urlsplit
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured

from studyapp.config.durable import replacing

T = TypeVar("T")
Options = dict[str, Any]

_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)\s*=\s*(.*)", re.ASCII)


def load_settings_file(path: Path) -> None:
    """Add its settings to the environment. django-environ would log a line that it cannot read."""
    try:
        lines = [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    except FileNotFoundError:
        return
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    assignments = []
    for number, line in enumerate(lines, 1):
        if match := _ASSIGNMENT.fullmatch(line):
            assignments.append("=".join(match.groups()))
        elif line and not line.startswith("#"):
            raise ImproperlyConfigured(
                f"{path}, line {number}: write it as NAME=value, or start a comment with #."
            )
    environ.Env.read_env(io.StringIO("\n".join(assignments)))


def setting(name: str, parse: Callable[[str], T], default: str = "") -> T:
    """Messages never repeat the value, which may hold a password."""
    try:
        return parse(environ.Env.ENVIRON.get(f"SEGPANEL_{name}", "").strip() or default)
    except ValueError as error:
        raise ImproperlyConfigured(f"SEGPANEL_{name} {error}") from None


def whole_number(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise ValueError("must be a whole number above 0.")
    return int(text)


def switch(text: str) -> bool:
    if text.lower() not in ("", "0", "1", "false", "true"):
        raise ValueError("must be true or false.")
    return text.lower() in ("1", "true")


def folders(text: str) -> list[str]:
    paths = [Path(name.strip()).expanduser() for name in text.split(",") if name.strip()]
    if not all(path.is_absolute() for path in paths):
        raise ValueError("must be absolute paths, with commas between them.")
    return [str(path.resolve()) for path in paths]


def time_zone(text: str) -> str:
    try:
        return ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        raise ValueError("must name a time zone, such as Europe/Amsterdam.") from None


def _url(text: str, schemes: list[str], example: str, needs: str = "") -> SplitResult:
    advice = f"must look like {example}, with any / : @ or # in a password percent-encoded."
    try:
        url = urlsplit(text)
        url.port  # noqa: B018 - parsing it is the check
    except ValueError:
        raise ValueError(advice if "@" in example else f"must look like {example}.") from None
    if url.scheme not in schemes:
        raise ValueError(f"must look like {example}.")
    if needs and not find_spec(needs):
        raise ValueError(f"needs {needs}. Install SegPanel with its `services` extra.")
    return url


def public_url(text: str) -> str:
    if not text:
        return ""
    url = _url(text, ["https", "http"], "https://segpanel.example.org")
    if not url.hostname or url.path.strip("/") or url.query or url.username:
        raise ValueError("must be a host of its own with no path: https://segpanel.example.org.")
    usual_port = ":443" if url.scheme == "https" else ":80"
    return f"{url.scheme}://{url.netloc.lower().removesuffix(usual_port)}"


def postgresql(text: str) -> Options | None:
    if not text:
        return None
    example = "postgresql://USER:PASSWORD@HOST/DATABASE"
    _url(text, ["postgresql", "postgres"], example, needs="psycopg")
    database: Options = environ.Env.db_url_config(text)
    options = {"connect_timeout": 10, **database.get("OPTIONS", {})}
    return {**database, "OPTIONS": options, "CONN_HEALTH_CHECKS": True}


def wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Other releases of SQLite can lose commits when two connections reset the log at once."""
    backports = {(3, 44): 6, (3, 50): 7}
    return version >= (3, 51, 3) or version[2] >= backports.get(version[:2], 1000)


def sqlite(path: Path) -> Options:
    if wal_is_safe(sqlite3.sqlite_version_info):
        journal = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
    else:
        journal = "PRAGMA journal_mode=DELETE; PRAGMA synchronous=EXTRA"
    # secure_delete overwrites a deleted study's rows, which would otherwise linger in the file.
    # A large write locks out all reads once it outgrows the cache, so that is 32 MB.
    pragmas = f"{journal}; PRAGMA secure_delete=ON; PRAGMA cache_size=-32768"
    options = {"init_command": pragmas, "timeout": 30}
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(path),
        "OPTIONS": {**options, "transaction_mode": "IMMEDIATE"},
    }


def broker(text: str) -> str:
    if not text:
        return ""
    url = _url(text, ["redis", "rediss"], "redis://:PASSWORD@HOST:6379/0", needs="redis")
    if url.scheme == "redis":
        return text
    # Unless told otherwise, Celery accepts any certificate.
    options = {"ssl_cert_reqs": "required", **dict(parse_qsl(url.query))}
    if options["ssl_cert_reqs"] not in ("none", "CERT_NONE"):
        options.setdefault("ssl_check_hostname", "true")
    return f"{text.partition('?')[0]}?{urlencode(options)}"


def store(text: str) -> Options:
    if Path(text).is_absolute():
        return {"BACKEND": "studyapp.config.folder.Folder", "OPTIONS": {"location": text}}
    example = "s3://KEY:SECRET@HOST/BUCKET, or be the absolute path of a folder"
    url = _url(text, ["s3", "s3+http"], example, needs="boto3")
    bucket, _, prefix = url.path.strip("/").partition("/")
    # Without a key of its own, boto3 would look for one, also on the network.
    if not (url.username and url.password and bucket):
        raise ValueError(f"must look like {example}.")
    scheme = "http" if url.scheme == "s3+http" else "https"
    options = {
        "endpoint_url": f"{scheme}://{url.netloc.rpartition('@')[2]}",
        "access_key": unquote(url.username),
        "secret_key": unquote(url.password),
        "bucket_name": bucket,
        "location": prefix,
        "region_name": parse_qs(url.query).get("region", ["us-east-1"])[0],
    }
    return {"BACKEND": "studyapp.config.bucket.Bucket", "OPTIONS": options}


def mail(text: str) -> Options:
    if not text:
        return {"EMAIL_BACKEND": "django.core.mail.backends.dummy.EmailBackend"}
    _url(text, ["smtp", "smtp+tls", "smtp+ssl"], "smtp+tls://USER:PASSWORD@HOST:587")
    return {**environ.Env.email_url_config(text), "MAIL_ENABLED": True}


def long_secret(text: str) -> str:
    if 0 < len(text) < 50:
        raise ValueError("must have at least 50 random characters.")
    return text


def stored_secret(folder: Path) -> str:
    """Made once. Processes that start together all get the same one."""
    path = folder / "secret"
    if not path.exists():
        from filelock import FileLock

        with FileLock(folder / "secret.lock"):
            if not path.exists():
                with replacing(path) as file:
                    file.write(secrets.token_urlsafe(48).encode())
    return path.read_text()

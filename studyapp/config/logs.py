"""Logs travel further than the site's data does, so they hold no token and no patient's name."""

import logging
import re
import traceback
from typing import Any

from django.urls import Resolver404, resolve

# Their warnings quote the headers of the files that they read.
QUOTING = ("pydicom", "highdicom", "nibabel.global", "py.warnings")


def _route(path: re.Match[str]) -> str:
    try:
        return f"/{resolve(path[0]).route}"
    except Resolver404:
        return "(a path)"


class PrivateFormatter(logging.Formatter):
    """Shows a URL as its pattern, and an exception as its place and type without its text."""

    def format(self, record: logging.LogRecord) -> str:
        # A path may hold spaces, so all that follows its start counts as part of it.
        message = re.sub(r"(?<![\w/])/.*", _route, record.getMessage(), flags=re.DOTALL)
        private = {**record.__dict__, "msg": message, "args": None, "exc_text": None}
        return super().format(logging.makeLogRecord(private))

    def formatException(self, ei: Any) -> str:
        return "".join([*traceback.format_tb(ei[2]), ei[0].__name__])


def logging_options(*, details: bool) -> dict[str, Any]:
    formatter = logging.Formatter if details else PrivateFormatter
    layout = "%(asctime)s %(levelname)s %(name)s: %(message)s"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"plain": {"()": formatter, "fmt": layout}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            # Replaces Django's own handlers, which would print and mail the details.
            "django": {"handlers": [], "level": "WARNING"},
            "studyapp.server.worker": {"level": "INFO"},
            "studyapp.server.consumer": {"level": "INFO"},
            "waitress.queue": {"level": "ERROR"},
            **{name: {"level": "NOTSET" if details else "CRITICAL"} for name in QUOTING},
        },
    }

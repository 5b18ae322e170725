"""The audit log in words."""

from collections.abc import Iterable, Iterator
from typing import Any

from studyapp.models import AuditEvent, Study
from studyapp.queries.reports.pseudonyms import case_pseudonym
from studyapp.wording import listed

_BATCH = 2000


def all_events(study: Study) -> Iterator[AuditEvent]:
    """Oldest first, and in pieces: on SQLite a long read holds up the readers' saves."""
    events, last = study.events.select_related("user").order_by("id"), 0
    while batch := name_cases(study, events.filter(pk__gt=last)[:_BATCH]):
        yield from batch
        last = batch[-1].pk


def name_cases(study: Study, events: Iterable[AuditEvent]) -> list[AuditEvent]:
    """Show `case_ids` as `cases`. Only ids are stored, so that no name outlives its case."""
    events = list(events)
    about_cases = [event for event in events if "case_ids" in event.details]
    names = dict(study.cases.values_list("id", "name")) if about_cases else {}
    for event in about_cases:
        ids = event.details.pop("case_ids")
        event.details["cases"] = [names.get(pk) or f"{case_pseudonym(pk)} (deleted)" for pk in ids]
    return events


def title_of(event: AuditEvent) -> str:
    topic, _, deed = event.action.replace("_", " ").partition(".")
    return f"{topic}{':' if topic in ('amendment', 'export') else ''} {deed}".capitalize()


def detail_lines(event: AuditEvent, most: int | None = None) -> list[str]:
    """The summary first. A list is cut short after `most` entries."""
    details = sorted(event.details.items(), key=lambda detail: detail[0] != "summary")
    return [
        value
        if name == "summary"
        else f"{name.replace('_', ' ').capitalize()}: {_text(value, most)}"
        for name, value in details
        if value not in ("", [], None)
    ]


def _text(value: Any, most: int | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        sentences = all(str(each).endswith(".") for each in value)
        return " ".join(value) if sentences else listed(value, most or len(value))
    return str(value)

"""The audit log as a file."""

import textwrap

from django.utils import timezone

from analysis.tables import csv_bytes
from studyapp import audit
from studyapp.models import Study, User
from studyapp.models.audit import Action
from studyapp.queries.studies.audit import all_events, detail_lines, title_of
from studyapp.services.reports.downloads import Download, named_download

COLUMNS = ["event", "time", "account", "name", "action", "what", "details"]
# Excel holds 32,767 characters in a cell, so longer details go on in further rows.
_MOST_IN_CELL = 30_000


def export_audit_log(study: Study, *, by: User | None) -> Download:
    """Every event, oldest first. The last is this download."""
    import pandas as pd  # slow to load

    audit.record(study, by, Action.EXPORT_AUDIT_LOG)
    rows = []
    for event in all_events(study):
        who = [event.user.username, str(event.user)] if event.user else ["", ""]
        time = timezone.localtime(event.created_at).isoformat(timespec="seconds")
        details = " | ".join(detail_lines(event))
        for part in textwrap.wrap(details, _MOST_IN_CELL, break_on_hyphens=False) or [""]:
            rows.append([event.pk, time, *who, event.action, title_of(event), part])
    return named_download(study.name, "audit.csv", csv_bytes(pd.DataFrame(rows, columns=COLUMNS)))

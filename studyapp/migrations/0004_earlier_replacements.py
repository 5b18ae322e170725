import re

from django.db import migrations
from django.db.migrations.state import StateApps


def link_replacements(apps: StateApps, schema_editor: object) -> None:
    """Until now, only the audit log said who had replaced whom."""
    events = apps.get_model("studyapp", "AuditEvent").objects
    for event in events.filter(action="amendment.reader_replaced"):
        dropout, newcomer = re.findall(r"\bR[0-9]+\b", event.details["summary"])
        readers = apps.get_model("studyapp", "Reader").objects.filter(study=event.study_id)
        readers.filter(pseudonym=dropout).update(replaced_by=readers.get(pseudonym=newcomer))


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0003_pauses_replacements_and_email_failures")]

    operations = [migrations.RunPython(link_replacements, migrations.RunPython.noop)]

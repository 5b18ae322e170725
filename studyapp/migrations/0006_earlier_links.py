from django.db import migrations
from django.db.migrations.state import StateApps


def mark_earlier_rows(apps: StateApps, schema_editor: object) -> None:
    users = apps.get_model("studyapp", "User").objects
    # Only an account made for a link has such a name and no password.
    made_for_links = users.filter(
        username__regex=r"^reader-[0-9a-f]{16}$", password__startswith="!"
    )
    made_for_links.filter(is_active=False, readers=None).update(retired=True)
    # Which of an emailed reader's links went by mail was not recorded, so all count.
    links = apps.get_model("studyapp", "Invitation").objects
    links.filter(reader__emailed_at__isnull=False).update(mailed=True)


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0005_ended_access")]

    operations = [migrations.RunPython(mark_earlier_rows, migrations.RunPython.noop)]

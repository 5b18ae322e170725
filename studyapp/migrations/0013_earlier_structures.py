from django.db import migrations
from django.db.migrations.state import StateApps


def give_defaults(apps: StateApps, schema_editor: object) -> None:
    from segmentation.anatomy.appearance import default_colours, default_window

    for study in apps.get_model("studyapp", "Study").objects.all():
        structures = list(study.structures.all())
        colours = default_colours([structure.name for structure in structures])
        for structure in structures:
            structure.colour = colours[structure.name]
            # Readers who have begun go on in the window that they have had.
            if study.state == "draft":
                structure.window = default_window(structure.name)
            structure.save(update_fields=["colour", "window"])


class Migration(migrations.Migration):
    dependencies = [("studyapp", "0012_correcting")]

    operations = [migrations.RunPython(give_defaults, migrations.RunPython.noop)]

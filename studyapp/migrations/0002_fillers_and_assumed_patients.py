import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="patient",
            name="assumed",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="metricvalue",
            name="segmentation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="metrics",
                to="studyapp.segmentation",
            ),
        ),
        migrations.AlterField(
            model_name="reading",
            name="phase",
            field=models.CharField(
                choices=[
                    ("practice", "Practice"),
                    ("main", "Main"),
                    ("extra", "Extra"),
                    ("filler", "Filler"),
                ],
                max_length=10,
            ),
        ),
    ]

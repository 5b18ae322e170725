import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("studyapp", "0002_fillers_and_assumed_patients"),
    ]

    operations = [
        migrations.AddField(
            model_name="reader",
            name="double_reads_undrawn",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="reader",
            name="replaced_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="studyapp.reader",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="pause_note",
            field=models.CharField(blank=True, default="", max_length=500),
        ),
        migrations.AddField(
            model_name="study",
            name="paused_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="EmailFailure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("site_url", models.TextField()),
                ("days", models.PositiveSmallIntegerField()),
                ("reason", models.TextField()),
                ("attempts", models.PositiveSmallIntegerField()),
                ("failed_at", models.DateTimeField()),
                ("retry_at", models.DateTimeField(blank=True, null=True)),
                (
                    "reader",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="email_failure",
                        to="studyapp.reader",
                    ),
                ),
                (
                    "sender",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
    ]

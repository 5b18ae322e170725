import os
import signal
import time
from contextlib import suppress

import click

from studyapp.cli.site import site_command


@click.command()
@click.option(
    "--queue",
    "queues",
    type=click.Choice(["cpu", "gpu"]),
    multiple=True,
    help="cpu: imports and reports. gpu: training and prediction. Default: both.",
)
@click.option(
    "--gpu",
    type=click.IntRange(min=0),
    help="The number of the one GPU that this worker may use. Start a worker for each.",
)
@site_command
def worker(queues: tuple[str, ...], gpu: int | None) -> None:
    """Run background jobs, one at a time."""
    from django.conf import settings

    from studyapp.server.worker import Worker

    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = str(gpu)
    running = Worker(queues or ("cpu", "gpu"))
    click.echo(f"Waiting for jobs on: {', '.join(running.queues)} (Ctrl-C stops)", err=True)
    if settings.BROKER_URL:
        from studyapp.server.consumer import consume

        consume(running)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), running.polling():
        while True:
            time.sleep(3600)

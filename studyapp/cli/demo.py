import threading
import webbrowser
from pathlib import Path

import click

from studyapp.cli.progress import progress_bar
from studyapp.cli.site import DATA_DIR_OPTION, given_data_dir, open_separate_site


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the links.")
@DATA_DIR_OPTION
def demo(port: int, no_browser: bool, data_dir: Path | None) -> None:
    """Serve sample studies with synthetic images and simulated ratings."""
    from studyapp.config.paths import data_dir as usual_data_dir

    folder = given_data_dir() or usual_data_dir() / "demo"
    open_separate_site(folder)

    from studyapp.demo.study import (
        open_commissioning_demo,
        open_correction_demo,
        open_demo,
        visitor_link,
    )
    from studyapp.queries.accounts.demo import coordinator_link
    from studyapp.server.serve import serve_site

    with progress_bar() as progress:
        study = open_demo(progress)
        structures = visitor_link(open_commissioning_demo(progress))
        correct = visitor_link(open_correction_demo(progress))
    rate, coordinate = visitor_link(study), coordinator_link(study.pk)

    def announce(url: str) -> None:
        click.echo(f"The images and ratings are synthetic. Data: {folder}. Ctrl-C stops.", err=True)
        # Another name for this computer has other cookies, so one browser can play both roles.
        reader_url = url.replace("127.0.0.1", "localhost")

        def to_read(path: str) -> str:
            return reader_url + path if path else "the study is closed"

        click.echo(f"Rate: {to_read(rate)}")
        click.echo(f"Coordinate: {url}{coordinate}")
        click.echo(f"Structures: {to_read(structures)}")
        click.echo(f"Correct: {to_read(correct)}")
        if not no_browser:
            # In a thread, because a text browser would keep the server from starting.
            threading.Thread(target=webbrowser.open, args=[url + coordinate], daemon=True).start()

    serve_site(port=port, on_ready=announce)

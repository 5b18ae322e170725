import os

import click

from studyapp.cli.site import site_command


def _export_public_url(context: click.Context, option: click.Parameter, url: str | None) -> None:
    if url:
        os.environ["SEGPANEL_PUBLIC_URL"] = url


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The interface to listen on. Any but loopback needs a public URL.",
)
@click.option(
    "--public-url",
    callback=_export_public_url,
    expose_value=False,
    help="The address that people will use, such as https://segpanel.example.org.",
)
@click.option(
    "--workers",
    type=click.IntRange(0, 64),
    help="How many jobs run at once. Default: 2, or none when a broker is set.",
)
@site_command
def serve(port: int, host: str, workers: int | None) -> None:
    """Run the site and its background workers."""
    from studyapp.server.serve import serve_site
    from studyapp.services.accounts import accounts

    def announce(url: str) -> None:
        click.echo(f"SegPanel is running at {url}/ (Ctrl-C stops it)")
        if accounts.needs_setup():
            click.echo(f"Make the first account: {url}{accounts.setup_link()}")

    serve_site(host=host, port=port, workers=workers, on_ready=announce)

"""`segpanel fuse`"""

from functools import partial
from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("masks", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--method",
    type=click.Choice(["staple", "majority"], case_sensitive=False),
    default="staple",
    show_default=True,
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The NIfTI file to write; for 2D pictures it may be a PNG file.",
)
@click.option("--image", type=click.Path(path_type=Path), help="Gives the grid of the result.")
@click.option("--label", default="", help='A value, values ("1 2 4") or a segment\'s name.')
@click.option("--threshold", type=float, help="Turns probability maps into masks.")
@click.option("--channel", type=int, help="Which volume of a 4D mask, counting from 0.")
def fuse(masks: tuple[Path, ...], output: Path, **given: Any) -> None:
    """Make one consensus mask from two or more MASKS."""
    import numpy as np

    from segmentation.io.nifti import write_nifti
    from studyapp.standalone import fusing

    inputs = filter(None, [*masks, given["image"]])
    if output.exists() and any(path.exists() and path.samefile(output) for path in inputs):
        raise click.ClickException(f"{output} is one of the inputs. Choose another output file.")
    consensus = fusing.fuse(masks, **given, note=partial(click.echo, err=True))
    output.parent.mkdir(parents=True, exist_ok=True)
    grid, count = consensus.grid, np.count_nonzero(consensus.array)
    if grid.scan.picture and output.suffix.lower() == ".png":
        from segmentation.io.pictures import write_png

        write_png(consensus, output)
    else:
        write_nifti(consensus, output)
    size = f"{count:,} pixels" if grid.scan.picture else f"{count * grid.voxel_ml:.3f} mL"
    click.echo(f"Wrote {output}: {size}, from {len(masks)} masks.", err=True)

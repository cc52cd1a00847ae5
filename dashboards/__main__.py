"""python -m dashboards"""

import click

from dashboards import JSON_FOLDER
from dashboards.generate import files


@click.command()
def main() -> None:
    """Writes the Grafana dashboards to dashboards/json."""
    for name, text in files().items():
        (JSON_FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
        click.echo(JSON_FOLDER / name)


main()

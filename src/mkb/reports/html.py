"""Renders reports as one self-contained HTML page, which loads no script, font or image."""

from collections.abc import Sequence

import jinja2

from mkb.reports import text
from mkb.reports.axes import LogAxis, TimeAxis
from mkb.reports.tables import comparable_groups
from mkb.reports.trajectory import trajectories
from mkb.runs.metrics import Report


def environment(*loaders: jinja2.BaseLoader) -> jinja2.Environment:
    """Returns a Jinja environment for templates that use the charts, as a farm's pages also do."""
    ours = [jinja2.PackageLoader("mkb.reports", folder) for folder in ("templates", "static")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, *ours]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(trajectories=trajectories, text=text, LogAxis=LogAxis, TimeAxis=TimeAxis)
    return templates


def render_html(reports: Sequence[Report]) -> str:
    return environment().get_template("report.html.j2").render(groups=comparable_groups(reports))

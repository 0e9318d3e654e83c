"""Presents the metrics of runs as tables, charts, CSV and HTML."""

"""The figures and report.html of a run."""

from fecomn_r.discovery.findings import Findings
from fecomn_r.report.chapter import Chapter


def render(findings: Findings, chapter: Chapter | None = None) -> dict[str, bytes]:
    """The files' contents, by their path in the run folder."""
    return {}

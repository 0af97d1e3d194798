"""One self-contained HTML page for a run, or for several runs side by side.

The page parses only an index as it opens. Episodes and tasks lie in compressed blocks, which are
unpacked when they are looked at. All text reaches the page as data, and is never read as HTML.
"""

from searcharena.runs.report.comparison import write_comparison
from searcharena.runs.report.one_run import write_report
from searcharena.runs.report.page import is_report

__all__ = ["is_report", "write_comparison", "write_report"]

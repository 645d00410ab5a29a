"""Progress bars, drawn only when standard error is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

_showing = Lock()


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Show a bar while the block runs, and yield the function that advances it by one."""
    if not sys.stderr.isatty() or _showing.locked():  # A job within a job needs no bar.
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with _showing, Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)

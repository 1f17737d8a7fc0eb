"""Callbacks that show their errors and never queue stale work."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor

import ipywidgets as ui

from nglab.algorithms import progress
from nglab.errors import InputError
from nglab.plotting.markup import block, note, text


def follow(callback: Callable[..., None], *controls: ui.Widget) -> None:
    """Call back whenever one of the controls changes its value."""
    for control in controls:
        control.observe(callback, "value")


class Message(ui.HTML):
    """Where a callback reports. Left alone, Jupyter would hide its error in the log."""

    error: Exception | None = None  # The one on show.

    def guard(self, action: Callable[[], str | None]) -> Callable[..., None]:
        """A callback that runs `action` and shows what it returns, or else its error."""

        def callback(*_: object) -> None:
            try:
                self.error, self.value = None, note(action())
            except CancelledError:
                pass
            except Exception as error:
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                alert = f'<div role="alert">{text(f"{kind}{error}")}</div>'
                self.error, self.value = error, block(alert, "error")

        return callback


class LatestJob:
    """Runs a job on a thread of its own, for the newest request only.

    The job reads the controls when it starts. A newer request drops those that are waiting, and
    stops a fit that is under way at its next checkpoint.
    """

    def __init__(self, job: Callable[[], None]) -> None:
        self.message = Message()
        self.job = self.message.guard(job)
        self._thread = ThreadPoolExecutor(1, "nglab-widget")
        self._newest = object()

    def request(self, *_: object) -> None:
        """Ask for the job to run, and return at once."""
        self._newest = ticket = object()
        self._thread.submit(self._run, ticket)

    def wait(self) -> None:
        """Return once the requests so far have been served, or raise the error on show."""
        if error := self._thread.submit(lambda: self.message.error).result():
            raise error

    def _run(self, ticket: object) -> None:
        def check(_: float) -> None:
            if ticket is not self._newest:
                raise CancelledError

        if ticket is self._newest:
            with progress(check):
                self.job()

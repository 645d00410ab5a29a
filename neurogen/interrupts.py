"""Stop cleanly when the terminal closes or the process is told to end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_STOPPING = [it for it in signal.Signals if it.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_received: list[int] = []


class Stopped(BaseException):
    """Like KeyboardInterrupt, it runs every clean-up on its way out."""

    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.status = 128 + number


@contextmanager
def _handled_by(handler: Callable[[int], None], numbers: list[signal.Signals]) -> Iterator[None]:
    # Only the main thread is ever interrupted. A signal that is ignored, as under nohup, stays so.
    ours = threading.current_thread() is threading.main_thread()
    with ExitStack() as undo:
        for number in numbers:
            if ours and signal.getsignal(number) not in (signal.SIG_IGN, None):
                before = signal.signal(number, lambda number, _: handler(number))
                undo.callback(signal.signal, number, before)
        yield


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into `Stopped`."""

    def stop(number: int) -> None:
        _received.append(number)
        if len(_received) == 1:  # A closing terminal may send a second, during the clean-up.
            raise Stopped(number)

    try:
        with _handled_by(stop, [it for it in _STOPPING if it != signal.SIGINT]):
            yield
    finally:
        _received.clear()


def raise_if_stopped() -> None:
    """For other threads, which no signal reaches."""
    if _received:
        raise Stopped(_received[0])


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP until the block ends."""
    held: list[int] = []
    try:
        with _handled_by(held.append, _STOPPING):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])

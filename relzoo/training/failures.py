"""Converts Lightning's configuration errors, a lost process and a signal into one message each."""

import logging
import signal
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from relzoo.errors import OptionError, RelzooError

log = logging.getLogger(__name__)

_LIGHTNING_PACKAGES = ("pytorch_lightning", "lightning_fabric")
_LOST_PEER_MESSAGES = ("Connection closed by peer", "Connection reset by peer", "gloo/transport")


def raise_option_error(error: Exception) -> NoReturn:
    """Raise the `RelzooError` that caused `error`, or else an `OptionError` with its message on one line."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, RelzooError):
        cause = cause.__cause__ or cause.__context__
    if cause is not None:
        raise cause from None
    raise OptionError(" ".join(str(error).split())[:400]) from error


@contextmanager
def translate_trainer_errors(trainer: Trainer | None = None) -> Iterator[None]:
    """Convert Lightning's own errors to `RelzooError`. An exception from a model's code keeps its traceback."""
    try:
        yield
    except (MisconfigurationException, ValueError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").startswith(_LIGHTNING_PACKAGES):
            raise_option_error(error)
        raise
    except RuntimeError as error:
        if trainer and trainer.world_size > 1 and any(message in str(error) for message in _LOST_PEER_MESSAGES):
            raise RelzooError(
                f"rank {trainer.global_rank} lost its connection to another rank. See that rank's output"
            ) from error
        raise


@contextmanager
def suppress_info_logs(is_rank_zero: bool = True) -> Iterator[None]:
    """Raise Lightning's log level to WARNING, and relzoo's too unless `is_rank_zero`."""
    names = _LIGHTNING_PACKAGES if is_rank_zero else (*_LIGHTNING_PACKAGES, "relzoo")
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*LeafSpec.*")  # Lightning calls a deprecated torch API
            warnings.filterwarnings("ignore", ".*in eval mode at the start of training")  # a frozen encoder
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class StopOnSignalCallback(Callback):
    """Stops immediately on SIGINT or SIGTERM and logs how to resume. The last completed epoch is already saved.

    Lightning's own SIGTERM handler starts a collective operation between two others, which can deadlock DDP.
    """

    def __init__(self) -> None:
        self._received_sigterm = False

    @contextmanager
    def handle_signals(self, trainer: Trainer, run_directory: Path) -> Iterator[None]:
        """Raise `KeyboardInterrupt` after SIGINT, and `SystemExit(143)` after SIGTERM."""
        previous_handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        _set_handler(signal.SIGTERM, self._interrupt)
        try:
            yield
        except (SystemExit, KeyboardInterrupt) as stop:  # Lightning converts the second to the first
            if not any(isinstance(error, KeyboardInterrupt) for error in (stop, stop.__context__)):
                raise
            if trainer.is_global_zero and (last_path := run_directory / "last.ckpt").exists():
                log.info("Stopped. To resume: relzoo fit --ckpt_path %s", last_path)
            elif trainer.is_global_zero:
                log.info("Stopped before an epoch was saved. To start again, run the same command")
            raise SystemExit(128 + signal.SIGTERM) if self._received_sigterm else KeyboardInterrupt from None
        finally:
            for number, handler in previous_handlers.items():
                _set_handler(number, handler)

    def on_train_start(self, *_: Any) -> None:
        _set_handler(signal.SIGTERM, self._interrupt)  # Lightning has just installed its own handler

    def _interrupt(self, *_: Any) -> NoReturn:
        self._received_sigterm = True
        _set_handler(signal.SIGTERM, signal.SIG_IGN)  # a launcher forwards the signal, so it may arrive twice
        raise KeyboardInterrupt


def _set_handler(number: int, handler: Any) -> None:
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(number, handler)

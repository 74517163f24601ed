"""Runs relzoo in real processes that can be killed or limited, forked from one that has imported torch."""

import ctypes
import itertools
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import torch
from pytorch_lightning import Callback
from torch.optim.optimizer import register_optimizer_step_post_hook
from tqdm import tqdm

from relzoo.cli import main

TINY_MODEL_OPTIONS = ["--model.word_size=8", "--model.lstm_size=6", "--model.hidden_size=12", "--model.position_size=4"]
CPU_OPTIONS = ["--trainer.accelerator=cpu", "--trainer.precision=32-true"]
FIT_ARGV = [
    "fit",
    "--preset=fcgcn/sample",
    *TINY_MODEL_OPTIONS,
    *CPU_OPTIONS,
    "--data.batch_size=64",
    "--trainer.max_epochs=4",
]
TIMEOUT_SECONDS = 900

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["relzoo.cli.train", "torch._dynamo"])


class CommandProcess:
    """Calls `prepare()` and then runs `commands` in sequence until one fails. The output goes to `log`."""

    def __init__(self, log, *commands, prepare=None, env=None):
        self.log = Path(log)
        self.log.write_text("")
        commands = [list(map(str, argv)) for argv in commands]
        self.process = _context.Process(
            target=_run_commands, args=(log, commands, prepare, {**os.environ, **(env or {})})
        )
        self.process.start()

    def wait(self):
        self.process.join(TIMEOUT_SECONDS)
        self.process.kill()
        return SimpleNamespace(status=self.process.exitcode, text=self.log.read_text())


def _run_commands(log, commands, prepare, env):
    os.environ.update(env)
    torch.set_num_threads(1)
    tqdm.set_lock(threading.RLock())  # the default lock is a semaphore, which a killed process would leak
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job inherits SIG_IGN
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(descriptor, stream)
    if prepare:
        prepare()
    for argv in commands:
        if status := main(argv):
            sys.exit(status)


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def get_loopback_environment():
    """Return the variables that restrict DDP traffic to the loopback interface."""
    return {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0", "MASTER_ADDR": "127.0.0.1"}


def run_two_ranks(directory, *commands, prepare=None):
    """Run `commands` as both ranks of a DDP run. `{rank}` in an argument is replaced by the rank."""
    env = get_loopback_environment() | {"MASTER_PORT": str(find_free_port())}
    processes = [
        CommandProcess(
            directory / f"rank-{rank}.log",
            *(
                [*(str(argument).replace("{rank}", rank) for argument in argv), "--trainer.devices=2"]
                for argv in commands
            ),
            prepare=prepare,
            env=env | {"LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    return [process.wait() for process in processes]


def load_state_dict(path):
    return torch.load(path, weights_only=True)["state_dict"]


def assert_same_weights(first, second):
    assert first.keys() == second.keys()
    for name, value in first.items():
        assert torch.equal(value, second[name]) if torch.is_tensor(value) else value == second[name], name


def assert_same_run(first, second):
    assert (first / "metrics.csv").read_text() == (second / "metrics.csv").read_text()
    for name in ("best.ckpt", "last.ckpt"):
        assert_same_weights(load_state_dict(first / name), load_state_dict(second / name))


def limit_file_size(size):
    """Make writes beyond `size` bytes of a file fail, to simulate a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def drop_root_capabilities():
    """Make file permissions apply to a process that runs as root."""
    if os.geteuid() == 0:
        header, capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, capabilities) == 0


def send_signal_at_step(step, signal_number):
    """Send `signal_number` to this process after optimizer step `step`."""
    steps = itertools.count(1)
    register_optimizer_step_post_hook(lambda *_: os.kill(os.getpid(), signal_number) if next(steps) == step else None)


def kill_before_rename(name, count):
    """Kill this process just before the `count`th rename of a temporary file to `name`."""
    renames = []

    def audit_event(event, arguments):
        if event == "os.rename" and Path(arguments[1]).name == name:
            renames.append(event)
            if len(renames) == count:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(audit_event)


class RankRecorder(Callback):
    """Saves each rank's initial and final weights, and the example indices of its batches."""

    def on_train_start(self, trainer, pl_module):
        self.first, self.epochs = self._copy_weights(pl_module), {}

    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        self.epochs.setdefault(trainer.current_epoch, []).append(batch.index.tolist())

    def on_train_end(self, trainer, pl_module):
        record = {"first": self.first, "last": self._copy_weights(pl_module), "epochs": self.epochs}
        torch.save(record, Path(trainer.default_root_dir, f"record-{trainer.global_rank}.pt"))

    @staticmethod
    def _copy_weights(model):
        return {name: value.clone() for name, value in model.state_dict().items() if torch.is_tensor(value)}

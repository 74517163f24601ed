"""The `relzoo` command. Each subcommand is a module with a `run_command(parser, argv)`, imported on use."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from relzoo.errors import RelzooError, make_unknown_name_error

COMMANDS = {  # name: (module, summary)
    "list": ("listing", "Show the models, datasets and pretrained models."),
    "fit": ("train", "Train a model, or resume a run."),
    "validate": ("train", "Score a checkpoint on the validation set."),
    "test": ("train", "Score a checkpoint on the test set."),
    "predict": ("predict", "Predict the relation between the marked entities of each sentence."),
    "extract": ("extract", "Find the entities in plain text, and the relations between them."),
    "explain": ("explain", "Write a page that shows which words a prediction depends on."),
    "export": ("export", "Write a model as safetensors or ONNX, to share or deploy."),
    "ensemble": ("ensemble", "Combine trained models into one that averages their probabilities."),
    "serve": ("serve", "Serve a model over HTTP, with a page to try it on."),
    "distill": ("distill", "Train a model on the predictions of a teacher: distill TEACHER [options of fit]."),
    "ablate": ("ablate", "Train and test every variant of a study, with several seeds."),
    "tune": ("tune", "Search for the options with the best validation F1."),
    "compare": ("compare", "Test the difference between two runs or groups of seeds."),
    "report": ("report", "Write a study's HTML page and its Markdown and LaTeX tables."),
    "score": ("score", "Score predictions against gold labels with the official metric."),
    "convert": ("convert", "Write a data file in another format."),
    "check": ("check", "Describe data files and list every invalid record."),
}


class Parser(argparse.ArgumentParser):
    """Reports a usage error in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a legacy code page cannot encode every label
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if argv is None:  # the process ends after the command, so a final collection over torch's objects is wasted
        atexit.register(gc.freeze)
    name, *command_argv = (sys.argv[1:] if argv is None else argv) or ["--help"]
    logger, handler = logging.getLogger("relzoo"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        _dispatch_command(name, command_argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reading process closed the pipe, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (RelzooError, OSError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"relzoo: error: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        logger.removeHandler(handler)
    return 0


def _dispatch_command(name: str, argv: list[str]) -> None:
    if name in ("-h", "--help"):
        commands = "\n".join(f"  {command:10}{summary}" for command, (_, summary) in COMMANDS.items())
        print(f"usage: relzoo COMMAND [options]\n\n{commands}\n\nEach command has its own --help.")
    elif name == "--version":
        from importlib.metadata import version

        print("relzoo", version("relzoo"))
    elif name in COMMANDS:
        module, summary = COMMANDS[name]
        parser = Parser(prog=f"relzoo {name}", description=summary)
        importlib.import_module(f"relzoo.cli.{module}").run_command(parser, argv)
    else:
        raise make_unknown_name_error("command", name, COMMANDS)

"""Selects the device, the precision and the cluster environment, and checks the number of processes."""

import os
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import SingleDeviceStrategy

from relzoo._utils.hardware import get_default_device, has_fast_bf16
from relzoo._utils.lightning import is_subprocess_ddp
from relzoo.errors import OptionError


def select_hardware_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the `accelerator`, `precision` and `plugins` for the Trainer `arguments` on this machine."""
    accelerator, precision = arguments["accelerator"], arguments["precision"]
    device = torch.device("cpu") if accelerator == "cpu" else get_default_device()
    if precision is None and accelerator in ("auto", "cpu", "gpu", "cuda"):
        precision = "bf16-mixed" if has_fast_bf16(device) else "32-true"
    plugins = list(arguments["plugins"])
    if not any(isinstance(plugin, ClusterEnvironment) for plugin in plugins) and _should_bypass_slurm(arguments):
        plugins.append(LightningEnvironment())
    accelerator = device.type if accelerator == "auto" else accelerator
    return {"accelerator": accelerator, "precision": precision, "plugins": plugins}


def _should_bypass_slurm(arguments: dict[str, Any]) -> bool:
    """Return whether this process is in a SLURM job whose tasks are not the ranks of the run.

    Lightning starts no process under SLURM, so a job with one task would train on one of its `devices`.
    """
    if TorchElasticEnvironment.detect() or not SLURMEnvironment.detect():
        return False
    task_count, node_count = int(os.environ["SLURM_NTASKS"]), arguments["num_nodes"]
    if node_count == 1 and (task_count == 1 or arguments["devices"] == 1):
        return True
    if task_count == 1 or "SLURM_NTASKS_PER_NODE" not in os.environ:
        raise OptionError(
            f"the SLURM job has --ntasks={task_count}. Submit it with --ntasks-per-node equal to --trainer.devices "
            "and --nodes equal to --trainer.num_nodes, and start relzoo with srun"
        )
    return False


def check_processes(trainer: Trainer) -> None:
    """Raise `OptionError` for an unsupported strategy, or if the launcher started another number of processes."""
    strategy: Any = trainer.strategy
    if not (isinstance(strategy, SingleDeviceStrategy) or is_subprocess_ddp(strategy)):
        raise OptionError("relzoo runs several processes with --trainer.strategy ddp only, from a script or the shell")
    process_count = trainer.num_devices * trainer.num_nodes
    # Lightning would let each of torchrun's processes train on its own.
    if "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) != process_count:
        raise OptionError(
            f"torchrun started {os.environ['WORLD_SIZE']} processes. Set --trainer.num_nodes to its --nnodes, "
            "and --trainer.devices to its --nproc-per-node"
        )
    environment = getattr(strategy, "cluster_environment", None)
    if isinstance(environment, SLURMEnvironment) and environment.world_size() != process_count:
        raise OptionError(
            f"SLURM started {environment.world_size()} tasks. Set --trainer.num_nodes to its --nodes, "
            "and --trainer.devices to its --ntasks-per-node"
        )

"""Makes the random numbers of each epoch independent of earlier epochs, so that a resume is exact."""

import random

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer


class PerEpochSeedCallback(Callback):
    """Seeds torch, NumPy and `random` from the run's seed, the epoch and the rank."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        torch.manual_seed(self.seed)  # the layers are built next, and data preparation may have used the generator

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        seed = hash((self.seed, trainer.current_epoch, trainer.global_rank)) % 2**63
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed % 2**32)

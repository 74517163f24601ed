"""The speed baseline: C-GCN (Zhang et al. 2018) written the plain way, at its TACRED sizes.

Usage: python -m benchmarks.plain_cgcn DIRECTORY [DEVICE [EPOCHS]]

DIRECTORY contains train.json, dev.json and test.json in TACRED's layout.

Prints sentences per second as JSON. "train" is the last epoch with its dev pass; "predict" goes
from reading test.json to labels. The plain way means shuffled batches of 50, trees pruned in
Python at every step, a packed LSTM and dense gradients for the word table.
"""

import json
import sys
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import rnn

BATCH, WIDTH = 50, 200
DEVICE = torch.device(sys.argv[2] if len(sys.argv) > 2 else "cpu")
COLUMNS = {"token": 300, "stanford_pos": 30, "stanford_ner": 30}
IDS: dict[str, dict[str, int]] = {name: defaultdict(count().__next__) for name in [*COLUMNS, "y"]}


def load_rows(path: Path) -> list[dict]:
    rows = json.loads(path.read_text(encoding="utf-8"))
    for row in rows:
        row["spans"] = [range(row[f"{e}_start"], row[f"{e}_end"] + 1) for e in ("subj", "obj")]
        for role, span in zip(("subj", "obj"), row["spans"]):
            row["token"][span.start : span.stop] = [f"{role}-{row[f'{role}_type']}"] * len(span)
        row |= {name: [IDS[name][value] for value in row[name]] for name in COLUMNS}
        row["y"] = IDS["y"][row["relation"]]
    return rows


def compute_pruned_edges(row: dict, size: int) -> np.ndarray:
    """Undirected edges of the path between the entities, and of that path's children."""
    parent = [head - 1 for head in row["stanford_head"]]
    chains = []
    for node in (*row["spans"][0], *row["spans"][1]):
        chains.append([node])
        while parent[chains[-1][-1]] >= 0:
            chains[-1].append(parent[chains[-1][-1]])
    above = set.intersection(*map(set, chains))
    top = next(node for node in chains[0] if node in above)
    path = set().union(*chains) - above | {top}
    edges = np.zeros((size, size), dtype=np.float32)
    for node, up in enumerate(parent):
        if up in path:
            edges[node, up] = edges[up, node] = 1
    return edges


class PlainCGCN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tables = nn.ModuleDict({k: nn.Embedding(len(IDS[k]), d) for k, d in COLUMNS.items()})
        self.lstm = nn.LSTM(sum(COLUMNS.values()), WIDTH, batch_first=True, bidirectional=True)
        self.hops = nn.ModuleList([nn.Linear(2 * WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)])
        self.drop = nn.Dropout(0.5)
        self.head = nn.Sequential(
            *(nn.Linear(3 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()),
            nn.Linear(WIDTH, len(IDS["y"])),
        )

    def forward(self, rows: list[dict]) -> Tensor:
        lengths = [len(row["token"]) for row in rows]
        size = max(lengths)
        ids = {k: rnn.pad_sequence([torch.tensor(r[k]) for r in rows], True).to(DEVICE) for k in COLUMNS}
        states = self.drop(torch.cat([self.tables[k](ids[k]) for k in COLUMNS], -1))
        packed = rnn.pack_padded_sequence(states, lengths, True, enforce_sorted=False)
        states = rnn.pad_packed_sequence(self.lstm(packed)[0], True)[0]
        edges = torch.from_numpy(np.stack([compute_pruned_edges(row, size) for row in rows])).to(DEVICE)
        degree = edges.sum(-1, keepdim=True)
        for hop in self.hops:
            states = self.drop(states)
            states = torch.relu((hop(edges @ states) + hop(states)) / (degree + 1))
        spans = [torch.tensor([[i in r["spans"][e] for i in range(size)] for r in rows]) for e in (0, 1)]
        masks = [degree > 0, *(span[..., None].to(DEVICE) for span in spans)]
        return self.head(torch.cat([states.masked_fill(~m, -1e9).max(1).values for m in masks], -1))


def make_batches(rows: list[dict]) -> list[list[dict]]:
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]


@torch.no_grad()
def predict(model: PlainCGCN, rows: list[dict]) -> list[int]:
    model.eval()
    return [label for batch in make_batches(rows) for label in model(batch).argmax(-1).tolist()]


def main(directory: Path, epoch_count: int) -> None:
    train, dev, _ = (load_rows(directory / f"{split}.json") for split in ("train", "dev", "test"))
    model = PlainCGCN().to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    for _ in range(epoch_count):
        start = time.perf_counter()
        model.train()
        for batch in make_batches(train):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(batch), torch.tensor([r["y"] for r in batch]).to(DEVICE)).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 5.0)
            optimizer.step()
        predict(model, dev)
    trained = time.perf_counter()
    labels = predict(model, load_rows(directory / "test.json"))
    done = time.perf_counter()
    print(json.dumps({"train": len(train) / (trained - start), "predict": len(labels) / (done - trained)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[3]) if len(sys.argv) > 3 else 1)

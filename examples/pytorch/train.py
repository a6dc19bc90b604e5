"""Trains an eshop TCN in PyTorch on the folder from `eshop model features`, and saves weights for `eshop model import`.

It needs torch, numpy, pyarrow and safetensors, and holds all of the features in memory.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import pyarrow.parquet
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

BATCH_STEPS = 6144
RAMP_STEPS = 24
VALIDATE_EVERY = 50
RATES = {"compact": 5e-3, "paper": 1.5e-3}

# These are inputs, targets and weights, with the steps and then the values as their last two dimensions.
Steps = tuple[Tensor, ...]


class Causal(nn.Conv1d):  # type: ignore[misc]
    """A convolution that is padded on the left alone, so that it never sees a later step."""

    def forward(self, x: Tensor) -> Tensor:
        memory = (self.kernel_size[0] - 1) * self.dilation[0]
        return super().forward(functional.pad(x, (memory, 0)))


class Network(nn.Module):  # type: ignore[misc]
    """The card's architecture. Its attributes give the tensors the names that eshop expects."""

    def __init__(self, architecture: dict[str, Any]) -> None:
        super().__init__()
        size, width, kernel = architecture["inputs"], architecture["width"], architecture["kernel"]
        self.sum_branches = architecture["sum_branches"]
        self.reach = 1 + 2 * (kernel - 1) * sum(architecture["dilations"])
        self.embed = nn.Identity()
        if architecture["embed"]:
            self.embed = Causal(size, width, 1)
            size = width
        self.match = Causal(size, width, 1) if size != width else nn.Identity()
        self.blocks = nn.ModuleList()
        for dilation in architecture["dilations"]:
            first = Causal(size, width, kernel, dilation=dilation)
            second = Causal(width, width, kernel, dilation=dilation)
            self.blocks.append(nn.ModuleDict({"first": first, "second": second}))
            size = width
        self.dense = nn.ModuleList()
        for units in architecture["dense"]:
            self.dense.append(Causal(size, units, 1))
            size = units
        self.output = Causal(size, architecture["outputs"], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self.embed(inputs.mT)
        branches = []
        for i, block in enumerate(self.blocks):
            branch = block["second"](block["first"](x).relu()).relu()
            shortcut = self.match(x) if i == 0 else x
            x = (branch + shortcut).relu()
            branches.append(branch)
        if self.sum_branches:
            x = sum(branches)
        for layer in self.dense:
            x = layer(x).relu()
        return self.output(x).mT


def read_card(path: Path) -> dict[str, Any]:
    with safe_open(path, "pt") as file:
        card: dict[str, Any] = json.loads(file.metadata()["card"])
    return card


def read_episodes(path: Path) -> list[Steps]:
    table = pyarrow.parquet.read_table(path)
    # An episode's rows lie together, and a single thread keeps the groups in their order.
    groups = table.group_by(["ue", "episode"], use_threads=False).aggregate([([], "count_all")])
    lengths = groups["count_all"].to_pylist()
    columns = []
    for name in "inputs", "targets", "weights":
        values = table[name].combine_chunks().flatten().to_numpy()
        columns.append(torch.tensor(values).view(len(table), -1).split(lengths))
    return list(zip(*columns, strict=True))


def draw(episodes: list[Steps], length: int) -> Steps:
    """Returns a batch of sequences. A short one is padded with zeros, which have no weight."""
    lengths = [len(episode[0]) for episode in episodes]
    sequences = []
    for episode in random.choices(episodes, lengths, k=max(BATCH_STEPS // length, 1)):
        start = random.randint(0, max(len(episode[0]) - length, 0))
        sequences.append([values[start : start + length] for values in episode])
    return tuple(nn.utils.rnn.pad_sequence(list(column), batch_first=True) for column in zip(*sequences, strict=True))


def loss(network: Network, steps: Steps) -> Tensor:
    """Returns the countdown's root mean square error, plus the other outputs' cross-entropy per step."""
    inputs, targets, weights = steps
    outputs = network(inputs)
    # The countdown counts for little until the network has some history.
    ramp = (torch.arange(inputs.shape[-2]) / RAMP_STEPS).pow(3).clamp(0.01, 1)
    counted = weights[..., 0] * ramp
    squares = (outputs[..., 0] - targets[..., 0]).square()
    mean_square = (counted * squares).sum() / counted.sum().clamp(min=1)
    log_odds, truths, importance = outputs[..., 1:], targets[..., 1:], weights[..., 1:]
    entropy = functional.binary_cross_entropy_with_logits(log_odds, truths, importance, reduction="sum")
    return (mean_square + 1e-8).sqrt() + entropy / counted.numel()


def validate(network: Network, episodes: list[Steps], step: int) -> float:
    with torch.no_grad():
        mean = sum(float(loss(network, episode)) for episode in episodes) / len(episodes)
    print(f"step {step}: validation loss {mean:.4f}")
    return mean


def main(features: Path, out: Path, steps: int) -> None:
    random.seed(1)
    card = read_card(features / "untrained.safetensors")
    network = Network(card["architecture"])
    network.load_state_dict(load_file(features / "untrained.safetensors"))
    train = read_episodes(features / "train.parquet")
    validation = read_episodes(features / "validation.parquet")
    # With this, eshop can refuse weights that were trained on another folder.
    metadata = {"eshop.untrained": json.loads((features / "manifest.json").read_text())["untrained"]}

    optimiser = torch.optim.AdamW(network.parameters(), RATES[card["preset"]], betas=(0.9, 0.99), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    best = validate(network, validation, 0)
    save_file(network.state_dict(), out, metadata)
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        loss(network, draw(train, network.reach * 3 // 2)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        if step % VALIDATE_EVERY == 0 or step == steps:
            latest = validate(network, validation, step)
            if latest < best:
                best = latest
                save_file(network.state_dict(), out, metadata)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path, help="the folder from 'eshop model features'")
    parser.add_argument("out", type=Path, help="the safetensors file to write")
    parser.add_argument("--steps", type=int, default=1000)
    arguments = parser.parse_args()
    main(arguments.features, arguments.out, arguments.steps)

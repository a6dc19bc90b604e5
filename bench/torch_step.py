"""Times PyTorch's training step on the network of an eshop model, for comparison with `eshop train`.

The batch, loss, clipping and optimiser are the trainer's; the data is random, and stays on the device.

usage: torch_step.py MODEL DEVICE STEPS
"""

import json
import struct
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

BATCH_ROWS = 6144
TABLE_ROWS = 300_000
EPISODE_ROWS = 750


def read_architecture(path: Path) -> dict[str, Any]:
    file = path.read_bytes()
    (length,) = struct.unpack_from("<Q", file)
    architecture: dict[str, Any] = json.loads(json.loads(file[8 : 8 + length])["__metadata__"]["card"])["architecture"]
    return architecture


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, architecture: dict[str, Any]) -> None:
        super().__init__()
        inputs, width, kernel = architecture["inputs"], architecture["width"], architecture["kernel"]
        self.embed, self.sum_branches = architecture["embed"], architecture["sum_branches"]
        self.narrow = nn.Conv1d(inputs, width, 1)
        dilations = [dilation for dilation in architecture["dilations"] for _ in range(2)]
        widths = [width if self.embed else inputs] + [width] * (len(dilations) - 1)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(size, width, kernel, dilation=dilation) for size, dilation in zip(widths, dilations, strict=True)
        )
        self.head = nn.Sequential()
        for size in architecture["dense"]:
            self.head.extend([nn.Linear(width, size), nn.ReLU()])
            width = size
        self.head.append(nn.Linear(width, architecture["outputs"]))
        self.memories = [(kernel - 1) * dilation for dilation in dilations]

    def forward(self, features: Tensor) -> Tensor:
        x = features.transpose(1, 2)
        x = self.narrow(x) if self.embed else x
        branches = []
        for block in range(len(self.convolutions) // 2):
            branch = x
            for layer in 2 * block, 2 * block + 1:
                branch = self.convolutions[layer](functional.pad(branch, (self.memories[layer], 0))).relu()
            x = (branch + (self.narrow(x) if block == 0 and not self.embed else x)).relu()
            branches.append(branch)
        return self.head((sum(branches[1:], branches[0]) if self.sum_branches else x).transpose(1, 2))


def main(path: Path, device: str, steps: int) -> None:
    architecture = read_architecture(path)
    network, inputs, outputs = Network(architecture).to(device), architecture["inputs"], architecture["outputs"]
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3, betas=(0.9, 0.99), weight_decay=0.1, fused=True)
    table = torch.rand(TABLE_ROWS, inputs + 2 * outputs, device=device)
    length = min(max(384, (1 + sum(network.memories)) * 3 // 2), EPISODE_ROWS)
    offsets = torch.arange(length, device=device)

    def step() -> None:
        rows = table[torch.randint(TABLE_ROWS - length, (BATCH_ROWS // length, 1), device=device) + offsets]
        features, targets, weights = rows.split([inputs, outputs, outputs], dim=2)
        result = network(features)
        loss = (((result[..., 0] - targets[..., 0]).square() * weights[..., 0]).sum() / weights[..., 0].sum()).sqrt()
        if outputs > 1:
            loss = loss + functional.binary_cross_entropy_with_logits(result[..., 1:], targets[..., 1:], weights[..., 1:])
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()

    def run(count: int) -> float:
        started = time.perf_counter()
        for _ in range(count):
            step()
        next(network.parameters()).sum().item()  # waits for the device
        return time.perf_counter() - started

    run(20)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    print(f"PyTorch {torch.__version__} on {device}, {parameters} parameters: {1000 * run(steps) / steps:.2f} ms a step")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))

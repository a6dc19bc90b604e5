"""Trains the paper's network in PyTorch on eshop's labelled rows. It times the steps alone, and gives the final errors."""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import torch
from torch import Tensor
from torch_step import Network

# The paper's sizes. The head reads the last block, not keras-tcn's sum of branches.
PAPER = {"width": 64, "kernel": 11, "dilations": [1, 2, 4, 8, 16, 32, 64], "dense": [32, 16, 8], "outputs": 1}
SEQUENCES, SEQUENCE_ROWS = 8, 384
PEAK_RATE = 2e-3
LONGEST_COUNTDOWN = 6  # seconds, in the loss only
UNHEARD_DBM = -140


@dataclass
class Episode:
    ue: str
    features: Tensor
    countdowns: Tensor  # NaN where there is no label
    is_scored: Tensor  # as eshop scores: labelled, and past the episode's first second


def read(folder: str) -> list[Episode]:
    rows = duckdb.read_parquet(f"{folder}/**/*.parquet")
    names = sorted(name for (name,) in rows.select("unnest(cells).cell").distinct().fetchall())
    features = ", ".join(
        f"coalesce(list_filter(cells, c -> c.cell = '{name}')[1].{field}, {absent})::float as {field}_{index}"
        for index, name in enumerate(names)
        for field, absent in (("rsrp", UNHEARD_DBM), ("best_beam", 0))
    )
    columns = rows.order("ue, time").select(f"ue, epoch(time - episode), coalesce(tef::float, 'nan'), {features}")
    ues, ages, countdowns, *values = columns.fetchnumpy().values()
    table, labels = torch.tensor(np.stack(values, 1)), torch.tensor(countdowns)
    is_scored, starts = labels.isfinite() & torch.tensor(ages >= 1), np.flatnonzero(ages == 0)
    spans = map(slice, starts, [*starts[1:], len(ues)])
    return [Episode(ues[span.start], table[span], labels[span], is_scored[span]) for span in spans]


def fit(network: Network, episodes: list[Episode], steps: int) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, total_steps=steps)
    random = np.random.default_rng(0)
    for _ in range(steps):
        drawn = [episodes[index] for index in random.integers(len(episodes), size=SEQUENCES)]
        cuts = [(episode, random.integers(len(episode.features) - SEQUENCE_ROWS + 1)) for episode in drawn]
        features = torch.stack([episode.features[first:][:SEQUENCE_ROWS] for episode, first in cuts])
        countdowns = torch.stack([episode.countdowns[first:][:SEQUENCE_ROWS] for episode, first in cuts])
        errors = (network(features)[..., 0] - countdowns.clamp(max=LONGEST_COUNTDOWN))[countdowns.isfinite()]
        optimiser.zero_grad()
        errors.square().mean().sqrt().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def rmse(network: Network, episodes: list[Episode]) -> float:
    with torch.no_grad():
        errors = [(network(each.features[None])[0, :, 0].relu() - each.countdowns)[each.is_scored] for each in episodes]
    return float(torch.cat(errors).square().mean().sqrt())


def main(job: dict[str, Any]) -> None:
    torch.manual_seed(0)
    episodes, test = read(job["rows"]), read(job["test_rows"])
    validation = [each for each in episodes if each.ue in job["validation_ues"]]
    train = [each for each in episodes if each.ue not in job["validation_ues"] and len(each.features) >= SEQUENCE_ROWS]
    spread, mean = torch.std_mean(torch.cat([each.features for each in train]), 0)
    for each in episodes + test:
        each.features = (each.features - mean) / spread
    network = Network(PAPER | {"inputs": len(mean), "embed": False, "sum_branches": False})
    network.head[-1].bias.data += torch.cat([each.countdowns for each in train]).nanmean()
    started = time.perf_counter()
    fit(network, train, job["steps"])
    seconds = time.perf_counter() - started
    name = f"PyTorch {torch.__version__}, {job['steps']} steps, one run"
    print(
        json.dumps({"name": name, "seconds": seconds, "validation": rmse(network, validation), "test": rmse(network, test)})
    )


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

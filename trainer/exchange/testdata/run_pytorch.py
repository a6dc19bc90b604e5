"""Prints, as JSON, what the example's network makes of the first validation episode.

usage: PYTHONPATH=examples/pytorch run_pytorch.py FEATURES WEIGHTS
"""

import json
import sys
from pathlib import Path

import train
from safetensors.torch import load_file


def main(features: Path, weights: Path) -> None:
    network = train.Network(train.read_card(features / "untrained.safetensors")["architecture"])
    network.load_state_dict(load_file(weights))
    inputs = train.read_episodes(features / "validation.parquet")[0][0]
    json.dump(network(inputs).tolist(), sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

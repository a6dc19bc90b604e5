"""Times LightGBM's training by eshop's recipe, and its prediction with eshop's trees, whose outputs it must match."""

import base64
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

NEVER = 3e38  # A node whose threshold is above this does not split.


def read_cases(path: str, width: int) -> tuple[Floats, Floats, Floats]:
    values = np.fromfile(path, np.float32)
    count = len(values) // (width + 2)
    return values[2 * count :].reshape(count, width), values[:count], values[count : 2 * count]


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def tree_text(features: bytes, thresholds: list[float], leaves: list[float]) -> str:
    """Leaves out the nodes that do not split, which eshop walks through all the same."""
    splits: list[list[float]] = []
    values: list[float] = []

    def add(node: int) -> int:
        while node < len(leaves) and thresholds[node] > NEVER:
            node *= 2
        if node >= len(leaves):
            values.append(leaves[node - len(leaves)])
            return -len(values)
        number = len(splits)
        splits.append([features[node], float(np.float32(thresholds[node]))])
        splits[number] += [add(2 * node), add(2 * node + 1)]
        return number

    add(1)
    lines = [f"num_leaves={len(values)}", "num_cat=0", "leaf_value=" + " ".join(map(str, values))]
    for column, name in enumerate(["split_feature", "threshold", "left_child", "right_child"]):
        lines.append(f"{name}=" + " ".join(str(split[column]) for split in splits))
    return "\n".join(lines)


def convert(ensemble: dict[str, Any], width: int) -> lightgbm.Booster:
    features, size = base64.b64decode(ensemble["Features"]), 1 << ensemble["depth"]
    names = " ".join(f"f{i}" for i in range(width))
    text = "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\nobjective=regression\n"
    text += f"max_feature_idx={width - 1}\nfeature_names={names}\nfeature_infos={' '.join(['none'] * width)}\n\n"
    for tree in range(ensemble["trees"]):
        own = slice(tree * size, (tree + 1) * size)
        text += f"Tree={tree}\n{tree_text(features[own], ensemble['Thresholds'][own], ensemble['Leaves'][own])}\n\n\n"
    return lightgbm.Booster(model_str=text + "end of trees\n")


def time_prediction(job: dict[str, Any]) -> float:
    features, _, _ = read_cases(job["validation"], job["width"])
    booster = convert(job["ensemble"], job["width"])
    outputs = np.asarray(booster.predict(features)) + job["ensemble"]["base"]
    np.testing.assert_allclose(outputs, job["outputs"], atol=1e-4)
    return median_seconds(lambda: booster.predict(features, num_threads=1), job["repeats"]) / len(features)


def time_training(job: dict[str, Any], sampling: dict[str, Any]) -> tuple[float, float]:
    """Returns the seconds, which include putting the features into bins, and the least validation loss."""
    recipe, history = job["recipe"], dict[str, Any]()
    train, validation = read_cases(job["train"], job["width"]), read_cases(job["validation"], job["width"])
    parameters = sampling | {
        "objective": "binary",
        "max_depth": recipe["depth"],
        "num_leaves": 1 << recipe["depth"],
        "max_bin": 63,
        "learning_rate": recipe["rate"],
        "lambda_l2": recipe["penalty"],
        "min_sum_hessian_in_leaf": recipe["penalty"] / 8,
        "feature_fraction": recipe["feature_share"],
        "num_threads": job["threads"],
        "verbose": -1,
    }

    def fit() -> None:
        fitted = lightgbm.Dataset(train[0], train[1], weight=train[2])
        checked = fitted.create_valid(validation[0], validation[1], weight=validation[2])
        lightgbm.train(parameters, fitted, recipe["trees"], [checked], callbacks=[lightgbm.record_evaluation(history)])

    return median_seconds(fit, job["repeats"]), min(history["valid_0"]["binary_logloss"])


def main(job: dict[str, Any]) -> None:
    # eshop grows each tree on a sample. LightGBM has two ways to draw one of that size, and is given its faster.
    share = min(job["recipe"]["cases"] / len(read_cases(job["train"], job["width"])[1]), 0.99)
    samplings = {
        ", bagging": {"bagging_fraction": share, "bagging_freq": 1},
        ", GOSS": {"data_sample_strategy": "goss", "top_rate": share / 2, "other_rate": share / 2},
    }
    (training, loss), sampling = min((time_training(job, options), name) for name, options in samplings.items())
    name = f"LightGBM {lightgbm.__version__}"
    seconds = time_prediction(job)
    print(json.dumps({"name": name, "seconds": seconds, "sampling": sampling, "training": training, "loss": loss}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

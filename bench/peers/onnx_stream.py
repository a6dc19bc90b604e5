"""Times ONNX Runtime's batched streaming of a network on one thread, at its best batch size.

It must first give eshop's outputs. As in eshop, a batch may hold any UEs, each at a step of its own.
"""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from peers import onnx_step

BATCHES = (32, 64, 128, 256, 512, 1024, 2048)


class Stream:
    def __init__(self, job: dict[str, Any]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        model = onnx_step.build(job["architecture"], job["layers"], job["parameters"])
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.steps = np.zeros(job["ues"], np.int64)
        past = job["architecture"]["kernel"] - 1
        convolutions = [layer for layer in job["layers"] if layer["Kernel"] > 1]
        self.rings = {
            f"{layer['Name']}.ring": np.zeros((job["ues"] * past * layer["Dilation"], layer["In"]), np.float32)
            for layer in convolutions
        }
        self.ring_taps = [f"taps.{layer['Dilation']}" for layer in convolutions]
        # For each place in a ring, the slots to read, oldest first.
        self.slots = {
            f"taps.{dilation}": (np.arange(past * dilation)[:, None] + dilation * np.arange(past)) % (past * dilation)
            for dilation in job["architecture"]["dilations"]
        }

    def step(self, ues: NDArray[np.int64], features: NDArray[np.float32]) -> NDArray[np.float32]:
        steps, column = self.steps[ues], ues[:, None]
        self.steps[ues] = steps + 1
        taps = {name: slots.take(steps % len(slots), 0) + column * len(slots) for name, slots in self.slots.items()}
        outputs: list[NDArray[np.float32]] = self.session.run(None, {"features": features} | self.rings | taps)
        for ring, name, newest in zip(self.rings.values(), self.ring_taps, outputs[1:], strict=True):
            ring[taps[name][:, 0]] = newest
        return outputs[0]


def seconds_per_report(stream: Stream, batch: int, inputs: int, least_seconds: float) -> float:
    batches = np.array_split(np.arange(len(stream.steps)), range(batch, len(stream.steps), batch))
    features = np.random.default_rng(0).standard_normal((batch, inputs), np.float32)
    stream.step(batches[0], features[: len(batches[0])])  # a new shape is slow the first time
    started, reports = time.perf_counter(), 0
    while time.perf_counter() - started < least_seconds:
        for ues in batches:
            stream.step(ues, features[: len(ues)])
        reports += len(stream.steps)
    return (time.perf_counter() - started) / reports


def main(job: dict[str, Any]) -> None:
    stream, inputs = Stream(job), job["architecture"]["inputs"]
    outputs = [stream.step(np.array([0]), row) for row in np.array(job["inputs"], np.float32).reshape(-1, 1, inputs)]
    np.testing.assert_allclose(np.ravel(outputs), job["outputs"], rtol=1e-3, atol=5e-3)  # eshop rounds to 16 bits
    # Memory that was never written would be read from one shared page, and so always from the cache.
    for ring in stream.rings.values():
        ring.fill(0.5)
    stream.steps = np.random.default_rng(0).integers(1 << 20, size=job["ues"])
    seconds, batch = min(
        (
            statistics.median(
                seconds_per_report(stream, batch, inputs, job["round_seconds"]) for _ in range(job["repeats"])
            ),
            batch,
        )
        for batch in {min(batch, job["ues"]) for batch in BATCHES}
    )
    print(json.dumps({"name": f"ONNX Runtime {onnxruntime.__version__}, batches of {batch}", "seconds": seconds}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))

"""Runs an exported model in ONNX Runtime: JSON features on standard input, JSON results on standard output."""

import json
import sys

import numpy as np
import onnxruntime


def main(path: str) -> None:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    features = np.array(json.load(sys.stdin), dtype=np.float32)
    names = [output.name for output in session.get_outputs()]
    values = session.run(names, {"features": features})
    results = {name: value.ravel().tolist() for name, value in zip(names, values, strict=True)}
    card = json.loads(session.get_modelmeta().custom_metadata_map["eshop.card"])
    json.dump({**results, "preset": card["preset"]}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])

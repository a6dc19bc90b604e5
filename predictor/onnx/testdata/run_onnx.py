"""Runs an exported model in ONNX Runtime: JSON features on standard input, JSON results on standard output."""

import json
import sys

import numpy as np
import onnxruntime


def main(path: str) -> None:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    features = np.array(json.load(sys.stdin), dtype=np.float32)
    outputs, tef = session.run(["outputs", "tef"], {"features": features})
    card = json.loads(session.get_modelmeta().custom_metadata_map["eshop.card"])
    json.dump({"outputs": outputs.ravel().tolist(), "tef": tef.ravel().tolist(), "preset": card["preset"]}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])

"""One step of an eshop network as an ONNX graph, for a batch of UEs whose past is in ring buffers.

Beside `features`, each convolution has the inputs `NAME.ring`, with every UE's past inputs, and `taps.DILATION`, the rows
of it to read. The outputs are the network's, and then each convolution's newest input, for the caller to put in its ring.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Graph:
    def __init__(self, layers: list[dict[str, Any]], parameters: list[float]) -> None:
        self.layers = {layer["Name"]: layer for layer in layers}
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs = {"features": (TensorProto.FLOAT, layers[0]["In"])}
        self.remembered: list[str] = []
        rest = np.array(parameters, np.float32)
        for name, layer in self.layers.items():
            weights, biases, rest = np.split(rest, np.cumsum([layer["Out"] * layer["In"] * layer["Kernel"], layer["Out"]]))
            by_tap = weights.reshape(layer["Out"], layer["In"], layer["Kernel"]).T.reshape(-1, layer["Out"])
            self.constants += [numpy_helper.from_array(by_tap, f"{name}.w"), numpy_helper.from_array(biases, f"{name}.b")]

    def node(self, operator: str, *inputs: str, **attributes: int) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def apply(self, name: str, x: str) -> str:
        layer = self.layers[name]
        if layer["Kernel"] > 1:
            ring, taps = f"{name}.ring", f"taps.{layer['Dilation']}"
            self.inputs |= {ring: (TensorProto.FLOAT, layer["In"]), taps: (TensorProto.INT64, layer["Kernel"] - 1)}
            self.remembered.append(x)
            x = self.node("Concat", self.node("Flatten", self.node("Gather", ring, taps)), x, axis=1)
        y = self.node("Gemm", x, f"{name}.w", f"{name}.b")
        return self.node("Relu", y) if layer["ReLU"] else y


def build(architecture: dict[str, Any], layers: list[dict[str, Any]], parameters: list[float]) -> bytes:
    graph = Graph(layers, parameters)
    x = graph.apply("embed", "features") if architecture["embed"] else "features"
    branches = []
    for block in range(len(architecture["dilations"])):
        branches.append(graph.apply(f"blocks.{block}.second", graph.apply(f"blocks.{block}.first", x)))
        if block == 0 and "match" in graph.layers:
            x = graph.apply("match", x)
        x = graph.node("Relu", graph.node("Add", branches[-1], x))
    if architecture["sum_branches"]:
        x = graph.node("Sum", *branches)
    for dense in range(len(architecture["dense"])):
        x = graph.apply(f"dense.{dense}", x)
    x = graph.apply("output", x)
    inputs = [helper.make_tensor_value_info(name, kind, [None, width]) for name, (kind, width) in graph.inputs.items()]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in (x, *graph.remembered)]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "step", inputs, outputs, graph.constants), opset_imports=[helper.make_opsetid("", 17)]
    )
    return bytes(model.SerializeToString())

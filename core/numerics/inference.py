"""Runs ONNX networks."""

import onnxruntime

from core.units import Array


class Network:
    """A network with one input, run on one thread: workers, not threads, share the cores."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every recording length
        options.log_severity_level = 4  # failures arrive as exceptions
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self.input_name = self._session.get_inputs()[0].name

    def __call__(self, features: Array) -> list[Array]:
        """Takes and gives one example, without the batch axis."""
        return [output[0] for output in self._session.run(None, {self.input_name: features[None]})]

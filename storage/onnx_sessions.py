"""ONNX Runtime, set up to keep to this machine and to leave the cores to others when idle."""

import os
from pathlib import Path

# Official builds upload usage events unless this is set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(graph: Path | bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 4  # Failures arrive as exceptions.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

"""Serves a policy from `kuberl export --format onnx` over HTTP. It needs neither KubeRL nor TensorFlow.

POST /act takes a JSON object with a batch for each of the model's inputs, and answers with a batch for each output.
"""

import os
from typing import Any

import numpy as np
import onnxruntime
from flask import Flask, abort, request
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from werkzeug.exceptions import HTTPException

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1  # By default there is one for each core of the node, whatever the pod's CPU limit is.
session = onnxruntime.InferenceSession(os.environ.get("MODEL", "model/model.onnx"), options)
inputs = {item.name: item for item in session.get_inputs()}
output_names = [item.name for item in session.get_outputs()]

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 16 * 2**20


@app.get("/healthz")
def healthz() -> dict[str, Any]:
    return {"inputs": list(inputs), "outputs": output_names}


@app.post("/act")
def act() -> dict[str, Any]:
    body = request.get_json(force=True)
    if not isinstance(body, dict) or body.keys() != inputs.keys():
        abort(400, f"Send a JSON object with exactly these keys: {', '.join(inputs)}.")
    try:
        results = session.run(output_names, {name: as_array(name, rows) for name, rows in body.items()})
    except (Fail, InvalidArgument) as error:
        abort(400, str(error))
    # JSON has no infinity, so a masked action's Q-value is sent as the lowest finite number.
    return {name: np.nan_to_num(rows, nan=np.nan).tolist() for name, rows in zip(output_names, results, strict=True)}


def as_array(name: str, rows: object) -> np.ndarray:
    onnx_type = inputs[name].type.removeprefix("tensor(").removesuffix(")")
    row_shape = tuple(inputs[name].shape[1:])
    try:
        array = np.array(rows, "float32" if onnx_type == "float" else onnx_type)
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None or array.ndim == 0 or array.shape[1:] != row_shape or not np.isfinite(array).all():
        abort(400, f"{name} must be a list with one entry for each environment: finite numbers of shape {row_shape}.")
    return array


@app.errorhandler(HTTPException)
def as_json(error: HTTPException) -> tuple[dict[str, Any], int]:
    return {"error": error.description}, error.code or 500

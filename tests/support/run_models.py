"""A user's program: runs exported models on recorded inputs, where KubeRL cannot be imported.

Each folder on the command line holds both formats and `inputs.npz`, whose arrays are [time, rows, ...].
"""

import sys
from pathlib import Path

sys.modules.update(dict.fromkeys(["kuberl", "kuberl_api", "kuberl_trainer", "gymnasium"]))

import numpy as np  # noqa: E402
import onnxruntime  # noqa: E402
import tensorflow as tf  # noqa: E402


def saved_model(folder):
    model = tf.saved_model.load(folder)

    def run(inputs):
        outputs = model.signatures["serving_default"](**{name: tf.constant(rows) for name, rows in inputs.items()})
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    return run


def onnx(folder):
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return lambda inputs: dict(zip((o.name for o in session.get_outputs()), session.run(None, inputs), strict=True))


for folder in map(Path, sys.argv[1:]):
    recorded = dict(np.load(folder / "inputs.npz"))
    starts, state_size = recorded.pop("@starts"), recorded.pop("@stateSize")
    for load in (saved_model, onnx):
        run = load(folder)
        for batch in (1, 7):
            state, steps = np.zeros((batch, state_size), np.float32), []
            for time, start in enumerate(starts):
                state[start[:batch]] = 0
                inputs = {name: rows[time, :batch] for name, rows in recorded.items()}
                steps.append(run(inputs | ({"state": state} if state_size else {})))
                state = steps[-1].pop("next_state", state).copy()
            actions = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
            np.savez(folder / f"{load.__name__}-{batch}.npz", **actions)

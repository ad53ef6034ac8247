"""An agent of a user's own, over the public replay."""

import numpy as np

import kuberl


class TableAgent(kuberl.Agent):
    """Q-learning of the Counting environment's values, by the newest frame of a stack."""

    steps_per_update = 32
    replay_settings = kuberl.ReplaySettings(capacity=200, prioritized={}, checkpoint=True)

    def __init__(self, problem, broken=None):
        super().__init__(problem)
        self.broken = broken

    def initial_weights(self, random):
        return {"values": np.zeros(4, np.float32)}

    def actor(self, random, evaluating=False):
        return TableActor(self.broken)

    def learner(self, weights):
        return TableLearner(self, weights)


class TableActor(kuberl.Actor):
    def __init__(self, broken):
        self.broken = broken

    def act(self, weights, observations):
        if self.broken == "actor":
            raise RuntimeError("no action")
        return {"discrete": np.zeros((len(observations[""]), int(self.broken != "shape")), int)}, {}


class TableLearner(kuberl.Learner):
    def __init__(self, agent, weights):
        self.broken, self.values = agent.broken, weights["values"]
        self.replay = kuberl.Replay(agent.problem, agent.replay_settings, discount=0.5)

    def update(self, chunk, steps, updates):
        if self.broken == "learner":
            raise RuntimeError("no update")
        self.replay.add(chunk)
        sample = self.replay.sample(64, np.random.default_rng(updates))
        now, later = (sample.columns[name][:, -1].astype(int) for name in ("observation/", "next/"))
        errors = sample.columns["reward"] + sample.columns["discount"] * self.values[later] - self.values[now]
        self.values = self.values.copy()
        self.values[now] += errors
        self.replay.update_priorities(sample, errors)
        return {"steps" if self.broken == "metric" else "loss/table": np.abs(errors).mean()}

    def weights(self):
        return {"values": self.values}

    def state(self):
        return {"best": {0} if self.broken == "state" else -np.inf}

    def load(self, weights):
        self.values = weights["values"]

"""Stable-Baselines3 with the settings of speed.py. Usage: sb3.py AGENT STEPS THREADS. Prints its steps per second."""

import sys
import time

import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env

agent, steps, threads = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
torch.set_num_threads(threads)
if agent == "PPO":
    model, first = PPO("MlpPolicy", make_vec_env("CartPole-v1", 8), n_steps=256, batch_size=64, device="cpu"), 2048
elif agent == "DQN":
    burst = {"train_freq": 32, "gradient_steps": 128, "target_update_interval": 256, "batch_size": 64}
    zoo = {"learning_rate": 2.3e-3, "buffer_size": 100_000, "learning_starts": 1000, "exploration_final_eps": 0.04}
    network = {"net_arch": [256, 256]}
    model = DQN("MlpPolicy", make_vec_env("CartPole-v1", 8), **burst, **zoo, policy_kwargs=network, device="cpu")
    first = 1024
else:
    model = SAC("MlpPolicy", make_vec_env("Pendulum-v1", 4), 1e-3, train_freq=8, gradient_steps=32, device="cpu")
    first = 128

# KubeRL's figure leaves out the warm-up and the first update too.
model.learn(first)
before, start = model.num_timesteps, time.monotonic()
model.learn(steps, reset_num_timesteps=False)
print((model.num_timesteps - before) / (time.monotonic() - start))

"""Stable-Baselines3's PPO on CartPole. Usage: sb3_ppo.py STEPS THREADS. Prints its steps per second."""

import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

steps, threads = map(int, sys.argv[1:])
torch.set_num_threads(threads)
model = PPO("MlpPolicy", make_vec_env("CartPole-v1", 8, seed=0), n_steps=256, batch_size=64, n_epochs=10, device="cpu")
# KubeRL's figure leaves out the first update too.
model.learn(2048)
before, start = model.num_timesteps, time.monotonic()
model.learn(steps, reset_num_timesteps=False)
print((model.num_timesteps - before) / (time.monotonic() - start))

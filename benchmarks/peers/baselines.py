"""Stable-Baselines3 or SBX, which share their interface, on the work that the one argument describes."""

import functools
import os

import work as shared


def settings_of(work: dict) -> dict:
    from stable_baselines3.common.utils import LinearSchedule

    agent, count = work["agent"], work["environments"]

    def scheduled(name: str):
        falls = name in agent["schedules"]
        return LinearSchedule(agent[name], agent["schedules"][name]["to"], 1) if falls else agent[name]

    common = {"learning_rate": scheduled("learningRate"), "gamma": agent["discount"]}
    if work["kind"] == "ppo":
        return common | {
            "n_steps": agent["stepsPerUpdate"] // count,
            "batch_size": agent["minibatchSize"],
            "n_epochs": agent["epochs"],
            "gae_lambda": agent["gaeLambda"],
            "clip_range": scheduled("clipRange"),
            "ent_coef": agent["entropyCoefficient"],
        }
    common |= {
        "train_freq": agent["stepsPerUpdate"] // count,
        "gradient_steps": round(agent["stepsPerUpdate"] * agent["replayRatio"]),
        "batch_size": agent["batchSize"],
        "buffer_size": agent["replay"]["capacity"],
        "learning_starts": agent["warmupSteps"],
        "policy_kwargs": {"net_arch": work["network"]["hidden"]},
    }
    if work["kind"] == "sac":
        return common
    falling = agent["exploration"]["epsilonGreedy"]
    return common | {
        "target_update_interval": agent["stepsPerUpdate"],
        "exploration_final_eps": falling["end"],
        "exploration_fraction": falling["overSteps"] / work["steps"],
    }


def learn_in_bfloat16(model, library: str) -> None:
    """Neither library has a setting for this, so each gets its framework's switch."""
    if library == "SBX":
        import jax

        jax.config.update("jax_default_matmul_precision", "bfloat16")
    else:
        import torch

        # The cache would keep the first gradient step's weights for all the others.
        model.train = torch.autocast("cpu", torch.bfloat16, cache_enabled=False)(model.train)


def main(work: dict) -> None:
    if work["library"] == "SBX" and work["threads"] == 1:  # XLA sizes its pool by the cores that it may use.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    import stable_baselines3
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

    library = __import__("sbx") if work["library"] == "SBX" else stable_baselines3
    answer = shared.Answer(work)

    class Marks(BaseCallback):
        def _on_rollout_start(self) -> None:
            answer.mark(self.model.num_timesteps)

        def _on_step(self) -> bool:
            return True

    makers = [functools.partial(shared.make_environment, work["environment"])] * work["environments"]
    # Its only way to use other processes is one for each environment.
    environments = SubprocVecEnv(makers, "fork") if work["processes"] else DummyVecEnv(makers)
    policy = "CnnPolicy" if "atari" in work["environment"] else "MlpPolicy"
    model = getattr(library, work["kind"].upper())(policy, environments, seed=work["seed"], **settings_of(work))
    if work["precision"] == "bfloat16":
        learn_in_bfloat16(model, work["library"])
    model.learn(work["steps"], Marks())
    answer.mark(model.num_timesteps)
    figures = {}
    if work["episodes"]:
        model.save(f"{work['folder']}/model")
        figures["return"] = float(evaluate_policy(model, DummyVecEnv(makers), work["episodes"], warn=False)[0])
    answer.write(**figures)


if __name__ == "__main__":
    main(shared.read())

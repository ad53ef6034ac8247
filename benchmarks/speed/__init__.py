"""KubeRL beside Stable-Baselines3, SBX and RLlib."""

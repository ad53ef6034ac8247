"""Sweeps. `schedule` and `sampling` are pure and know no cluster, so `kuberl run` shares them."""

"""`kuberl.train` and `kuberl.open_run`: what the commands do, for a notebook or a script."""

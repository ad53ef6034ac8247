"""Fine-tuning on a changed task, against training from scratch."""

from kuberl_trainer.system.cpus import keep_numpy_on_one_thread

# This must happen before NumPy is imported.
keep_numpy_on_one_thread()

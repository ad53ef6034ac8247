"""What the operator tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

EXPERIMENTS = Gauge("kuberl_experiments", "Experiments in each phase.", ["phase"])
RECONCILE_SECONDS = Histogram("kuberl_reconcile_seconds", "Time taken by one look at one experiment.")
RECONCILE_ERRORS = Counter("kuberl_reconcile_errors", "Looks at an experiment that ended in an error.")
QUEUE_DEPTH = Gauge("kuberl_queue_depth", "Experiments waiting for a look.")
LEADER = Gauge("kuberl_leader", "1 in the replica that works, and 0 in a standby.")

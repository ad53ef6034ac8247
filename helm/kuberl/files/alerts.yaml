# A Prometheus rules file as it is, and the body of the chart's PrometheusRule.
# The operator's last word about an experiment counts for 5 minutes, so that a change of leader resets no alert.
groups:
  - name: kuberl
    rules:
      - alert: KubeRLRunPending
        expr: |
          max by (namespace, experiment) (
            label_replace(last_over_time(kuberl_experiment_pending[5m]), "namespace", "$1", "experiment_namespace", "(.+)")
          )
          unless on (namespace, experiment) kuberl_start_timestamp_seconds
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.experiment }} has had no running trainer for 30 minutes."
          description: >-
            `kubectl describe rlexp {{ $labels.experiment }} -n {{ $labels.namespace }}` names what is in its way,
            such as an image, a quota or a lack of nodes.

      - alert: KubeRLRunStalled
        expr: |
          time() - max by (namespace, experiment) (kuberl_start_timestamp_seconds) > 15 * 60
          unless on (namespace, experiment) changes(kuberl_worker_steps_total[15m]) > 0
          unless on (namespace, experiment) changes(kuberl_updates_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.experiment }} has got no step and made no update for 15 minutes."
          description: >-
            `kubectl describe rlexp {{ $labels.experiment }} -n {{ $labels.namespace }}` names what it waits for;
            if nothing, look in the trainer's log for a slow evaluation or hook.

      - alert: KubeRLCheckpointOld
        # A run that has learned nothing since has nothing to save.
        expr: |
          time() - max by (namespace, experiment) (kuberl_checkpoint_timestamp_seconds or kuberl_start_timestamp_seconds) > 30 * 60
          and on (namespace, experiment) changes(kuberl_updates_total[15m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.experiment }} has trained for over 30 minutes without a checkpoint."
          description: >-
            If `kubectl describe rlexp {{ $labels.experiment }} -n {{ $labels.namespace }}` says StoreUnavailable,
            mend the store before the trainer is lost; otherwise shorten spec.checkpoints.every.

      - alert: KubeRLWorkersLost
        expr: |
          min by (namespace, experiment) (
            label_replace(last_over_time(kuberl_workers_desired[5m]), "namespace", "$1", "experiment_namespace", "(.+)")
          )
          - max by (namespace, experiment) (kuberl_workers_connected) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.experiment }} lacks {{ $value }} of its workers."
          description: >-
            `kubectl describe rlexp {{ $labels.experiment }} -n {{ $labels.namespace }}` says why they do not run;
            give them room or memory, or lower spec.workers.replicas.

      - alert: KubeRLExperimentFailed
        expr: |
          time() - max by (namespace, experiment, reason) (
            label_replace(last_over_time(kuberl_failure_timestamp_seconds[5m]), "namespace", "$1", "experiment_namespace", "(.+)")
          ) < 60 * 60
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.experiment }} has failed: {{ $labels.reason }}."
          description: >-
            `kubectl describe rlexp {{ $labels.experiment }} -n {{ $labels.namespace }}` shows the error;
            mend it, and go on from the last checkpoint with spec.initFrom.

      - alert: KubeRLReconcileErrors
        expr: max by (namespace) (increase(kuberl_reconcile_errors_total[6m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The KubeRL operator has met errors for 15 minutes, so some experiment is not being looked after."
          description: >-
            `kubectl logs -n {{ $labels.namespace }} -l app.kubernetes.io/name=kuberl-operator` names the experiment
            and the error; check the API server and the operator's rights.

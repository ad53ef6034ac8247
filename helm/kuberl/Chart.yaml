apiVersion: v2
name: kuberl
description: An operator that trains reinforcement-learning agents from one manifest
type: application
version: 0.1.0
appVersion: 0.1.0
# The CRD's validation rules need CEL, which is stable from 1.29.
kubeVersion: ">=1.29.0-0"

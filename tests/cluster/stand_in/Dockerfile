# A trainer that keeps the pod contract and learns nothing. It starts in a second, and ends when it is told to.
ARG OPERATOR_IMAGE=localhost/kuberl-operator:dev
FROM ${OPERATOR_IMAGE}
ENV PYTHONPATH=/stand-in
COPY kuberl_trainer /stand-in/kuberl_trainer

# The tests put conda-forge's program beside a copy of this file.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
COPY minio /usr/local/bin/minio

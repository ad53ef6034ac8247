"""One gRPC stream for each worker: weights and credit flow down, chunks up."""

import os

# Before gRPC is imported. Our child processes never use the parent's gRPC, and its log repeats what we report.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

"""What both ends of the stream agree on."""

SERVICE = "kuberl.Trainer"
METHOD = "Exchange"
# Takes the digest of a piece of a data file, and streams the piece.
PIECE_METHOD = "Piece"
# Takes what a pod has cost since its last call.
COST_METHOD = "Cost"
# A worker that has installed the run's code sends this, and is not sent the code again.
HAS_CODE_HEADER = "kuberl-has-code"
TOKEN_HEADER = "kuberl-token"
VERSION_HEADER = "kuberl-protocol"
MAX_MESSAGE_BYTES = 1024**3

# Keepalive pings detect a dead or frozen peer within ten seconds.
_COMMON_OPTIONS = [
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 5000),
    ("grpc.http2.ping_timeout_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
]
SERVER_OPTIONS = [
    *_COMMON_OPTIONS,
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.so_reuseport", 0),  # Otherwise two local runs could share a port.
]
CLIENT_OPTIONS = [
    *_COMMON_OPTIONS,
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.enable_http_proxy", 0),  # A proxy in the user's variables is for the outside world.
    ("grpc.enable_retries", 0),  # To be able to retry, gRPC would keep every chunk that was sent.
]

"""The ML-Agents side channels, which carry settings to the player and statistics from it."""

import struct
from collections.abc import Iterator
from uuid import UUID

from kuberl_api.unity import Unity
from kuberl_trainer.core.readings import Reading
from kuberl_trainer.environments.unity.messages import ProtocolError

_ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
_PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
_STATISTICS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le
_MOST_RECENT, _SUM = 1, 2


def settings_frames(settings: Unity, more_parameters: dict[str, float]) -> bytes:
    engine = settings.engine
    frames = [
        (_ENGINE, struct.pack("<iii", 0, engine.width, engine.height)),
        (_ENGINE, struct.pack("<ii", 1, engine.quality_level)),
        (_ENGINE, struct.pack("<if", 2, engine.time_scale)),
        (_ENGINE, struct.pack("<ii", 3, engine.target_frame_rate)),
        (_ENGINE, struct.pack("<ii", 4, engine.capture_frame_rate)),
    ]
    for name, value in (settings.parameters | more_parameters).items():
        frames.append((_PARAMETERS, _with_length(name.encode()) + struct.pack("<if", 0, value)))
    return b"".join(channel + _with_length(payload) for channel, payload in frames)


def statistics(frames: bytes) -> Iterator[tuple[str, Reading]]:
    """Yields the player's statistics, and ignores other channels. A histogram is reduced to its mean."""
    start = 0
    try:
        while start < len(frames):
            channel = frames[start : start + 16]
            payload, start = _read_with_length(frames, start + 16)
            if channel == _STATISTICS:
                name, end = _read_with_length(payload, 0)
                value, how = struct.unpack_from("<fi", payload, end)
                reading = Reading("last" if how == _MOST_RECENT else "sum" if how == _SUM else "mean", value)
                yield name.decode(errors="replace"), reading
    except struct.error:
        raise ProtocolError("a side channel's message that is cut short") from None


def _with_length(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _read_with_length(data: bytes, start: int) -> tuple[bytes, int]:
    """Reads what `_with_length` wrote. Returns the data, and the offset at which it ends."""
    [length] = struct.unpack_from("<I", data, start)
    [piece] = struct.unpack_from(f"{length}s", data, start + 4)
    return piece, start + 4 + length

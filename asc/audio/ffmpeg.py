"""Opening a part of a file with FFmpeg, and turning its packets into samples."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from asc.audio.checks import unreadable
from asc.audio.parts.view import Part, View
from asc.audio.suffixes import AUDIO_SUFFIXES
from asc.errors import UserError

if TYPE_CHECKING:  # slow to import
    import av

# FFmpeg goes by content, and would follow a playlist to other files and addresses. It gets the bytes, and no protocol.
_OPTIONS = {"protocol_whitelist": "none"}
# FFmpeg takes any bytes for these if their statistics fit, or makes sound from a text.
_GUESSED = frozenset({"amrnb", "amrwb", "gsm", "g723_1", "g729", "act", "bit", "ea_cdata", "sbg"})
# Formats whose length FFmpeg reads from the file. For the others it guesses, from the bit rate or the last packets.
_STATE_LENGTH = frozenset(
    {"mov", "matroska", "ogg", "flac", "wv", "ape", "tta", "tak", "asf", "flv", "avi", "mxf", "nistsphere"}
)
PROOF_PACKETS = 8

Packets = Iterator[tuple["av.Packet", list["av.AudioFrame"]]]


class Track:
    """The audio track of an open container."""

    def __init__(self, container: "av.container.InputContainer", stream: "av.AudioStream", part: Part) -> None:
        self._container, self._stream, self._part = container, stream, part
        self.format = container.format.name.partition(",")[0]
        self.codec = stream.codec_context.name
        self.tick = float(stream.time_base or 0)
        self.others = sum(bool(each.codec_context) for each in container.streams.audio) - 1  # tracks that are not read
        self.errors = 0  # packets that did not decode
        self.broken = False  # the container holds a packet that is cut short, or cannot be read further
        self._ends: dict[int, int] = {}  # the time that each track has reached, in its own ticks

    def packets(self) -> Packets:
        """Each packet with its frames. Like the ffmpeg program, this passes over what does not decode."""
        import av

        try:
            for packet in self._container.demux():
                self.broken |= packet.is_corrupt and self.format != "wav"  # whose last is short if it was streamed
                if packet.pts is not None:
                    self._ends[packet.stream_index] = packet.pts + (packet.duration or 0)
                if packet.stream is self._stream:
                    yield packet, self._decode(packet)
        except av.FFmpegError:
            self.broken = True
            yield (last := av.Packet()), self._decode(last)

    def _decode(self, packet: "av.Packet") -> list["av.AudioFrame"]:
        import av

        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self.errors += 1
            return []

    def seek(self, place: int, *, by_byte: bool = False) -> Packets:
        """The packets from a time in ticks or from a byte, or none if FFmpeg cannot get there."""
        import av

        try:
            self._container.seek(place, stream=self._stream, unsupported_byte_offset=by_byte)
        except av.FFmpegError:
            return iter(())
        return self.packets()

    def has_true_times(self) -> bool:
        """WAV and its relatives work out times from the bit rate, which is exact only for PCM."""
        return self.format in _STATE_LENGTH or self.codec.startswith("pcm")

    def estimate(self) -> float | None:
        """The length in seconds, without decoding."""
        if self._part.sound_bytes and (bit_rate := self._stream.codec_context.bit_rate):
            return self._part.sound_bytes * 8 / bit_rate
        return (self._stream.duration or 0) * self.tick or (self._container.duration or 0) / 1e6 or None

    def spanned(self) -> float | None:
        """The seconds that the packets add up to, without decoding them."""
        import av

        ticks = 0
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                ticks += packet.duration or 0
        return ticks * self.tick or None

    def stated(self, decoded: float) -> float | None:
        """The seconds that the header states, if it does. Ask after the last packet."""
        if self._part.stated_share:
            return decoded * self._part.stated_share
        if self.format not in _STATE_LENGTH:
            return self._part.seconds
        if self.format == "avi":  # FFmpeg shortens its estimate to suit a file that is cut off
            return self._stream.frames * self.tick or None
        seconds, origin = self.estimate(), max(0, self._stream.start_time or 0) * self.tick
        if self.format == "ogg" and origin:  # saved from a broadcast, whose earlier time FFmpeg counts for some codecs
            return max(0, self._ends.get(self._stream.index, 0) * self.tick - origin)
        if self.format not in ("matroska", "asf", "flv"):
            return seconds
        # These state where the longest track ends. If one gets there, the sound's own times give its length.
        ends = {index: end * float(self._container.streams[index].time_base or 0) for index, end in self._ends.items()}
        others_end = max((end for index, end in ends.items() if index != self._stream.index), default=-1)
        if seconds is None or others_end > seconds - 0.5:
            seconds = ends.get(self._stream.index, origin)
        return max(0, seconds - origin)


@contextmanager
def open_track(path: Path, part: Part, suffix: str) -> Iterator[Track]:
    """The first audio track. The suffix decides only for formats that have no header."""
    import av

    # PyAV 18 fails on tags that are not UTF-8 unless told otherwise. PyAV 19 neither fails nor takes the argument.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with path.open("rb") as file:
            view = View(file, part, f"sound{suffix}" if suffix.lower() in AUDIO_SUFFIXES else "")
            with av.open(view, "r", container_options=_OPTIONS, **lenient) as container:
                if not container.streams.audio:
                    raise UserError(f"{path}: has no audio track, or is cut off; export it again with its sound")
                # PyAV gives a track no context if it has no decoder for it.
                stream = next((stream for stream in container.streams.audio if stream.codec_context), None)
                if stream is None:
                    raise unreadable(path, "FFmpeg has no decoder for it")
                if stream.codec_context.name == "flac":  # or a damaged frame becomes loud noise
                    stream.codec_context.options = {"err_detect": "crccheck+explode"}
                yield Track(container, stream, part)
    except (av.FFmpegError, OSError) as error:
        raise unreadable(path, error.strerror) from error


def has_audio(path: Path, part: Part) -> bool:
    """Whether the content alone shows audio: a format that FFmpeg knows, whose first packets all decode."""
    try:
        with open_track(path, part, "") as track:
            frames = [frame for _, frames in islice(track.packets(), PROOF_PACKETS) for frame in frames]
            # Quiet samples without a header look like frames of MPEG layer 1, which nobody uses.
            guessed = track.format in _GUESSED or track.codec.startswith("mp1")
            return len({frame.sample_rate for frame in frames}) == 1 and not track.errors and not guessed
    except UserError:
        return False


class Converter:
    """Gives frames one rate and one number of channels: a broadcast or a joined file may change both on the way."""

    def __init__(self, rate: int, channels: int) -> None:
        self.rate, self.channels = rate, channels
        self._form: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None

    def convert(self, frame: "av.AudioFrame") -> list[np.ndarray]:
        rest = []
        form = (frame.format.name, frame.layout.name, frame.sample_rate)
        if form != self._form:
            import av

            rest = self.flush()
            self._form, self._resampler = form, av.AudioResampler("flt", rate=self.rate)
        return rest + self._resampled(frame)

    def flush(self) -> list[np.ndarray]:
        return self._resampled(None)

    def _resampled(self, frame: "av.AudioFrame | None") -> list[np.ndarray]:
        frames = self._resampler.resample(frame) if self._resampler else []
        arrays = [each.to_ndarray().reshape(each.samples, -1).T for each in frames if each]
        return [each if len(each) == self.channels else each.mean(0)[None].repeat(self.channels, 0) for each in arrays]

"""An edge's message: one second of its receivers' observations, and the worker's checks on it."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, TypedDict

import msgpack
import numpy as np

from csi_agent.common.controls import Settings
from csi_agent.common.link import Link
from csi_agent.common.schema import Within, check, plain_name
from csi_agent.errors import UserError, quoted
from csi_agent.estimating.contract import Method
from csi_agent.formats.packing import MAX_ANTENNAS
from csi_agent.report import Attention
from csi_agent.sensing.features.sample import MAX_PACKETS, MAX_TONES, Features, Sample
from csi_agent.sensing.receiver import Observation
from csi_agent.sensing.timeline import MAX_RECEIVERS
from csi_agent.serving.attention import daemons_own
from csi_agent.serving.network.messages import from_msgpack, within
from csi_agent.teaching.site.packing import pack_sample, unpack_sample

FORMAT = 1
MAX_BYTES = 16 << 20
MAX_ABOUT_BYTES = 32 << 10
MAX_FORM_BYTES = 2048
MAX_COUNT = 2**32  # of seconds, or of packets in one
MAX_FEATURE = 1000.0  # Features are logarithms and ratios.

Shapes = dict[str, tuple[int, ...]]
Count = Annotated[int, Within(0, MAX_COUNT)]
Losses = dict[Annotated[str, Within(0, 64)], Count]


class About(TypedDict):
    """What only the edge knows of its room."""

    capacity: int | None
    page: Annotated[str, Within(1, 512)] | None
    attention: Annotated[list[Attention], Within(0, 64)]
    settings: Settings  # of its flags and its config
    version: Annotated[str, Within(1, 64)] | None


PLAIN_ROOM: About = {
    "capacity": None,
    "page": None,
    "attention": [],
    "settings": {},
    "version": None,
}


class MessageFields(TypedDict):
    t: Count
    time: float
    simulated: bool
    steering: int
    about: bytes
    # form, features, packets, used, losses, sample
    receivers: dict[str, tuple[bytes, bytes, Count, Count, Losses, list | None]]


class FormFields(TypedDict):
    link: dict | None
    features: Shapes


class Message(NamedTuple):
    t: int
    time: float  # when the edge saw this second end, by its own clock
    simulated: bool
    steering: int  # the checksum of the latest steering that it got from the worker
    observations: Mapping[str, Observation]
    about: About = PLAIN_ROOM


class Form(NamedTuple):
    """A receiver's link, and where each of its features lies in their one array of float32."""

    link: Link | None
    spans: list[tuple[str, slice, tuple[int, ...]]]
    size_bytes: int


def pack(message: Message, method: Method, with_samples: bool) -> bytes:
    receivers = {}
    for name, seen in message.observations.items():
        features = seen.features or {}
        receivers[name] = [
            _pack_form(seen.link, *((key, array.shape) for key, array in features.items())),
            b"".join(array.astype("<f4", copy=False).tobytes() for array in features.values()),
            seen.packets,
            seen.used,
            seen.losses,
            pack_sample(seen.sample) if with_samples and seen.sample else None,
        ]
    fields = message._asdict() | {"format": FORMAT, "model": method.model.digest}
    del fields["observations"]
    fields["about"] = msgpack.packb(message.about, unicode_errors="replace")  # read only when new
    return msgpack.packb(fields | {"receivers": receivers})


@lru_cache(maxsize=4 * MAX_RECEIVERS)
def _pack_form(link: Link | None, *shapes: tuple[str, tuple[int, ...]]) -> bytes:
    form = {"link": link and link.to_map(), "features": dict(shapes)}
    return msgpack.packb(form, use_single_float=True)


class Reader:
    """Lets through only what this method's own front end could have made."""

    def __init__(self, method: Method, rooms: int) -> None:
        self._method = method
        self._form = lru_cache(maxsize=16 * rooms + MAX_RECEIVERS)(self._read_form)
        self._about = lru_cache(maxsize=rooms)(_about)
        self._extremes = lru_cache(maxsize=None)(self._probe)  # Its keys are few.

    def unpack(self, payload: bytes) -> Message:
        fields = check(from_msgpack(within(payload, MAX_BYTES, "the message")), dict, "the message")
        if (version := fields.get("format")) != FORMAT:
            raise UserError(
                f"the message has format {quoted(version, 20)}, and this worker reads {FORMAT}; "
                "run the same csi-agent on both"
            )
        if fields.get("model") != self._method.model.digest:
            raise UserError("the edge and the worker run different models; give both the same one")
        fields = check(fields, MessageFields, "the message")
        receivers = fields.pop("receivers")
        if len(receivers) > MAX_RECEIVERS:
            raise UserError(f"expected at most {MAX_RECEIVERS} receivers")
        seen = {_name(name): self._observation(row) for name, row in receivers.items()}
        fields["about"] = self._about(fields["about"])
        return Message(**fields, observations=seen)

    def _observation(self, row: tuple) -> Observation:
        packed_form, values, packets, used, losses, packed_sample = row
        if used > packets:
            raise UserError(f"{used} packets were used, of {packets}; expected no more than came")
        form = self._form(packed_form)
        sample = None if packed_sample is None else _sample(packed_sample, form.link)
        return Observation(form.link, _features(form, values), sample, packets, used, losses)

    def _read_form(self, packed: bytes) -> Form:
        what = "a receiver's form"
        fields = check(from_msgpack(within(packed, MAX_FORM_BYTES, what)), FormFields, what)
        link = None if fields["link"] is None else _link(fields["link"])
        shapes = fields["features"]
        if shapes and not (link and _between(shapes, *self._extremes(_axes(link)))):
            raise UserError(
                f"features shaped {quoted(shapes, 200)} do not fit the model and the link"
            )
        spans, size = [], 0
        for key, shape in shapes.items():
            spans.append((key, slice(size, size := size + math.prod(shape)), shape))
        return Form(link, spans, 4 * size)

    def _probe(self, axes: tuple[int, int, int]) -> list[Shapes]:
        """The shapes that the front end gives for the fewest packets, and for the most."""
        rng, front_end, found = np.random.default_rng(0), self._method.front_end(), []
        tones = np.arange(axes[0], dtype=np.float32)
        for packets in (MAX_PACKETS, MAX_PACKETS, MAX_PACKETS, 1):
            csi = rng.uniform(1, 2, (packets, *axes)).astype(np.complex64)
            t = np.arange(packets, dtype=np.float32) / packets
            if features := front_end.push(Sample(csi, t, np.zeros_like(t), tones)):
                found.append({key: array.shape for key, array in features.items()})
        return [found[-1], found[0]] if found else [{}, {}]


def _about(packed: bytes) -> About:
    about: About = check(from_msgpack(within(packed, MAX_ABOUT_BYTES, "`about`")), About, "`about`")
    return {**about, "attention": daemons_own(about["attention"])}


@lru_cache(maxsize=1024)
def _name(name: str) -> str:
    return plain_name("a receiver", name)


def _link(fields: Any) -> Link:
    link = Link.from_map(fields)
    tones, *antennas = _axes(link)
    if not (0 < tones <= MAX_TONES and all(0 < each <= MAX_ANTENNAS for each in antennas)):
        raise UserError(f"expected a link of 1 to {MAX_TONES} tones and {MAX_ANTENNAS} antennas")
    return link


def _axes(link: Link) -> tuple[int, int, int]:
    return len(link.tones) // 4, len(link.antennas), link.streams


def _between(shapes: Shapes, least: Shapes, most: Shapes) -> bool:
    return shapes.keys() == most.keys() and all(
        len(shape) == len(most[key])
        and all(a <= n <= b for a, n, b in zip(least[key], shape, most[key], strict=True))
        for key, shape in shapes.items()
    )


def _features(form: Form, packed: bytes) -> Features | None:
    if len(packed) != form.size_bytes:
        raise UserError(f"the features have {len(packed)} bytes; expected {form.size_bytes}")
    if not packed:
        return None
    values = np.frombuffer(packed, "<f4")
    if not np.maximum.reduce(np.abs(values)) <= MAX_FEATURE:  # NaN fails this too.
        raise UserError(f"expected features that are numbers within {MAX_FEATURE:g} of 0")
    return {key: values[span].reshape(shape) for key, span, shape in form.spans}


def _sample(packed: Any, link: Link | None) -> Sample:
    sample = unpack_sample(packed)
    if not link or sample.csi.shape[1:] != _axes(link) or sample.tones.tobytes() != link.tones:
        raise UserError(f"a sample shaped {sample.csi.shape} does not fit its link")
    return sample

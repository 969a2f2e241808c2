"""Judges what a receiver hears: from whom, on what channel, how often and how loudly."""

from collections.abc import Iterator
from statistics import median

from csi_agent.common import losses
from csi_agent.common.link import format_sender, parse_sender
from csi_agent.config import Config
from csi_agent.tools.doctor.finding import FAULT, MORE_TRAFFIC, OK, WARNING, Finding
from csi_agent.tools.doctor.listening import ReceiverHeard, SenderHeard

ENOUGH_PER_SECOND, TOO_FEW_PER_SECOND = 10, 2
WEAK_DBM = -80
MAIN_SHARE = 0.7
NOTABLE_SHARE = 0.1


def examine(heard: ReceiverHeard, seconds: float, config: Config) -> Iterator[Finding]:
    busiest = sorted(heard.senders.items(), key=lambda item: -item[1].packets)
    packets = heard.packets
    if why := losses.explain(heard.unusable, packets):
        found = f"{heard.unusable.total() / packets:.0%} of the packets are unusable. {why.cause}"
        yield Finding(FAULT, "records", found, why.remedy)
        return
    for name, count in heard.unusable.items():
        if count > NOTABLE_SHARE * packets:
            cause, remedy = losses.UNUSABLE[name]
            found = f"{count / packets:.0%} of the packets are unusable. {cause}"
            yield Finding(WARNING, "records", found, remedy)
    if heard.overheard > NOTABLE_SHARE * packets:
        found = f"{heard.overheard / packets:.0%} of the packets seem to be other senders'."
        advice = "They are left out by their shape. RuView's --filter-mac does that more surely."
        yield Finding(WARNING, "sender", found, advice)
    allowed = {parse_sender(sender) for sender in config.senders}
    usable = [item for item in busiest if not allowed or not item[0] or item[0] in allowed]
    found = ", ".join(
        f"{format_sender(address) or 'an unnamed sender'} ({sender.packets / seconds:.0f} a second)"
        for address, sender in busiest[:4]
    )
    if not usable:
        advice = "None of them is among the config file's `senders`."
        yield Finding(FAULT, "sender", f"Heard {found}.", advice)
        return
    main = usable[0][1]
    if main.packets < MAIN_SHARE * sum(sender.packets for _, sender in usable):
        advice = "One is followed. Choose one that never moves, with `senders` in the config file."
        yield Finding(WARNING, "sender", f"Heard {found}.", advice)
    else:
        yield Finding(OK, "sender", f"Heard {found}.")
    yield from _channel(main, config.radio.channel)
    yield from _rate(main, seconds)
    if main.levels_dbm:
        level = median(main.levels_dbm)
        advice = "Move the radios closer, with the room between them." * (level < WEAK_DBM)
        yield Finding(WARNING if advice else OK, "signal", f"{level:.0f} dBm.", advice)


def silent(silent_s: int | None, seconds: float) -> Finding:
    """For a receiver that the daemon has heard before, or that its site was taught with."""
    since = (
        "since the daemon started" if silent_s is None else f"for {max(silent_s, seconds):,.0f} s"
    )
    advice = (
        "Check its power, its cable or network, and its sender. If it is gone for good, use "
        "`csi-agent boards replace` or `boards remove`; in a lone room, `csi-agent adapt --fresh`."
    )
    return Finding(FAULT, "silent", f"Nothing has come from it {since}.", advice)


def _channel(main: SenderHeard, configured: int | None) -> Iterator[Finding]:
    found = " and ".join(map(str, sorted(main.channels))) + "."
    if len(main.channels) > 1:
        advice = "Fix the access point's channel, and stop whatever scans: a site fits only one."
        yield Finding(WARNING, "channel", found, advice)
    elif configured and main.channels - {configured}:
        advice = f"The config file says {configured}. Something else has tuned the radio."
        yield Finding(WARNING, "channel", found, advice)
    elif main.channels:
        yield Finding(OK, "channel", found)


def _rate(main: SenderHeard, seconds: float) -> Iterator[Finding]:
    ((shape, packets),) = main.shapes.most_common(1)
    rate = packets / seconds
    found = f"{rate:.1f} usable packets a second ({shape})."
    if rate >= ENOUGH_PER_SECOND:
        yield Finding(OK, "rate", found)
    else:
        level = FAULT if rate < TOO_FEW_PER_SECOND else WARNING
        yield Finding(level, "rate", found, f"Aim for 50. {MORE_TRAFFIC}")
    if packets < MAIN_SHARE * main.packets:
        found = f"{1 - packets / main.packets:.0%} of the packets have another width or shape."
        yield Finding(WARNING, "shape", found, "Fix the sender's rate, so that all can be used.")

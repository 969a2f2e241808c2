from concurrent.futures import ThreadPoolExecutor, wait

from csi_agent.serving.daemon.inbox import MAX_BYTES, Inbox
from signals import steady


def test_a_radio_loses_what_does_not_fit_and_that_is_counted():
    inbox, chunk = Inbox(lambda: None), [steady(0, rate_hz=1000)]
    kept = sum(inbox.put("1", chunk) for _ in range(50))
    assert kept == len(inbox.take()[0]) == MAX_BYTES // chunk[0].csi.nbytes + 1
    assert inbox.dropped_packets == 1000 * (50 - kept)
    assert inbox.put("1", chunk)


def test_empty_chunks_cannot_pile_up():
    inbox = Inbox(lambda: None)
    assert not all(inbox.put("1", []) for _ in range(100_000))


def test_a_patient_source_waits_for_the_reader_or_for_the_end():
    inbox = Inbox(lambda: None)
    inbox.put("1", [steady(0)])
    with ThreadPoolExecutor() as source:
        for release, accepted in [(inbox.take, True), (inbox.close, False)]:
            waiting = source.submit(inbox.put, "1", [steady(0)], patient=True)
            assert not wait([waiting], 0.05).done
            release()
            assert waiting.result() == accepted


def test_the_reader_is_woken_once_for_all_that_it_will_take():
    wakes = []
    inbox = Inbox(lambda: wakes.append(1))
    for name in "abc":
        inbox.put(name, [steady(0)])
    assert [delivery.receiver for delivery in inbox.take()[0]] == ["a", "b", "c"]
    inbox.put("d", [steady(0)])
    assert len(wakes) == 2


def test_drops_show_in_the_report(served):
    served.hub.inbox.close()
    served.feed(1, rate_hz=20)
    assert served.hub.report["losses"] == {"queue_full": 20}

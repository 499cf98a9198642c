from search_o1.core.retries import MAX_CRASHES, MAX_FAILURES, Crash, Trouble, retry
from search_o1.errors import Glitch, Outage, Refusal


def delays(error, most=100):
    trouble, waits = Trouble(), []
    while len(waits) < most and (again := retry(trouble, error)):
        trouble = again[0]
        waits.append(again[1])
    return trouble, waits


def test_glitches_back_off_and_run_out():
    assert delays(Glitch())[1] == [0.5, 1, 2, 4] and MAX_FAILURES == 5
    assert delays(Crash())[1] == [0] * (MAX_CRASHES - 1)
    assert delays(Refusal())[1] == []


def test_an_outage_uses_up_no_retries():
    trouble, waits = delays(Outage("down"))
    assert (len(waits), max(waits), trouble.failures, trouble.crashes) == (100, 10, 0, 0)


def test_retry_after_is_obeyed_as_far_as_patience_goes():
    assert retry(Trouble(), Outage("busy", 42))[1] == 42
    assert retry(Trouble(seconds=100), Outage("busy", 42), patience=120)[1] == 20
    assert retry(Trouble(seconds=120), Outage("busy"), patience=120) is None

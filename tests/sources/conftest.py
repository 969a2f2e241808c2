import pytest

from csi_agent.input.sources import radio


@pytest.fixture(autouse=True)
def short_silences(monkeypatch):
    monkeypatch.setattr(radio, "SILENCE_SECONDS", 0.2)

import pytest

from mkb.targets.limits import HardwareLimits


@pytest.fixture
def known_peaks(monkeypatch):
    """Limits that no kernel reaches, so that no search stops early."""
    monkeypatch.setattr(
        "mkb.targets.observation.measured_limits", lambda _: HardwareLimits(flop_rate=50_000, traffic=0.01)
    )

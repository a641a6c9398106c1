import pytest


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    """ADK and Strands trace through OpenTelemetry."""
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")

import gc
import os
import sys

import pytest
from support.loopback import Provider
from support.project import Project, careful

# They need packages that are slow to install. `make test-examples` names the folder, which collects it.
collect_ignore = ["examples"]

_PROVIDER_PREFIXES = ("ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_", "GEMINI_", "CLOUD_ML_", "OLLAMA_")


def pytest_configure():
    # With every SDK imported, each full collection walks millions of objects.
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    """Whatever the developer's shell holds, no test has a real key or runs as if in CI."""
    for name in [*os.environ]:
        if name.startswith(_PROVIDER_PREFIXES) or name in ("CI", "GITHUB_ACTIONS", "PYTEST_XDIST_WORKER"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture
def server():
    """A loopback provider whose script, until it is replaced, solves the ``orders`` suite."""
    with Provider(careful) as provider:
        yield provider


@pytest.fixture
def _libraries():
    """Outlives pytester, which forgets every module that a test imported; an SDK takes seconds to import."""
    imported = {}
    yield imported
    sys.modules.update(imported)


@pytest.fixture
def project(_libraries, pytester, monkeypatch, server, capsys):
    """An empty project whose SDKs point at ``server``."""
    project = Project(pytester, monkeypatch, server, capsys)
    yield project
    _libraries.update(project.libraries(sys.modules))

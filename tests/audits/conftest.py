import pytest

from bestreply.audits import run


@pytest.fixture
def only(monkeypatch):
    """Keeps a test's audits to the rules that it looks at, since each rule takes time."""
    every = run.candidates_for

    def keep(*keys):
        monkeypatch.setattr(
            run, "candidates_for", lambda *given: [r for r in every(*given) if r.key in keys]
        )

    return keep

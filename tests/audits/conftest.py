import pytest

from bestreply.audits.rules import Menu


@pytest.fixture
def only(monkeypatch):
    """Keeps a test's audits to the rules that it looks at, since each rule takes time."""
    every = Menu.rules

    def keep(*keys):
        monkeypatch.setattr(Menu, "rules", lambda menu: [r for r in every(menu) if r.key in keys])

    return keep

"""Testing a rule: its profitable lies, its worst cases, and how it compares."""

import pytest

from bestreply.scenarios import read_table


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file and read it, by default with the label `y`."""

    def read(content, label="y", name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, label, **options)

    return read

import pytest

from workbench.editing import Draft


@pytest.fixture
def draft_of(tmp_path):
    def opened(text, name="desk.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return Draft.open(tmp_path / name)

    return opened

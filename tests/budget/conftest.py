import pytest


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """Use an empty repository as the working directory, and unset the GitHub Actions variables."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)

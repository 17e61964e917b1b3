import pytest


@pytest.fixture
def tiny_models(tiny_dir, monkeypatch):
    """`load` finds the tiny models, and no other setting."""
    monkeypatch.setenv("TOKENCOUNT_MODELS_DIR", str(tiny_dir))
    monkeypatch.setenv("TOKENCOUNT_CATALOG", str(tiny_dir / "tiny.toml"))
    monkeypatch.delenv("TOKENCOUNT_MODELS", raising=False)
    return tiny_dir

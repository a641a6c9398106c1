import pytest
import shop


@pytest.fixture
def sop_agent():
    return lambda task: shop.answer(task.inputs["message"])


@pytest.fixture
def sop_state(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DB", str(tmp_path / "shop.db"))
    shop.create_database()
    return lambda: {"refunds": dict(shop.query("select order_id, amount from refunds"))}

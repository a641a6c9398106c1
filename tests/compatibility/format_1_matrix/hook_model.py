class Unreachable:
    def complete(self, messages, tools=()):
        raise AssertionError("a replay called the hook's model")


def pytest_sop_model(name):
    return Unreachable() if name == "in-house" else None

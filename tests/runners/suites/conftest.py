import os


def pytest_runtest_makereport(item, call):
    if os.environ.get("FAULT") == "internal" and item.name == "test_conv" and call.when == "call":
        raise RuntimeError("the device cannot be queried")

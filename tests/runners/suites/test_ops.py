"""A toy suite for pytest and unittest. The variable FAULT chooses what goes wrong."""

import logging
import os
import unittest

FAULT = os.environ.get("FAULT")
tries = []


class TestOps(unittest.TestCase):
    def test_add(self):
        logging.getLogger("ops").info("warming up")
        print("ERROR (the cache is cold)")
        print("tuned", end="")

    def test_conv(self):
        if FAULT == "case":
            raise KeyError("no solver")
        if FAULT == "crash":
            os.abort()
        if FAULT == "interrupt":
            raise KeyboardInterrupt

    def test_matmul(self):
        if FAULT == "wrapped":
            try:
                raise RuntimeError("HIPBLAS_STATUS_ALLOC_FAILED in the batched product")
            except RuntimeError as error:
                raise Exception("Caused by sample input at index 4: SampleInput()") from error

    def test_reduce(self):
        tries.append(1)
        if FAULT == "once" and len(tries) == 1:
            raise OSError("the stream was busy")

    @unittest.skip("needs two devices")
    def test_scatter(self):
        pass

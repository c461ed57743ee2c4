<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="1" tests="5" time="0.074" timestamp="2026-12-29T05:20:41.522127+00:00" hostname="toy"><testcase classname="test_ops.TestOps" name="test_add" time="0.001" /><testcase classname="test_ops.TestOps" name="test_conv" time="0.001" /><testcase classname="test_ops.TestOps" name="test_matmul" time="0.001"><failure message="Exception: Caused by sample input at index 4: SampleInput()">test_ops.py:28: in test_matmul
    raise RuntimeError("HIPBLAS_STATUS_ALLOC_FAILED in the batched product")
E   RuntimeError: HIPBLAS_STATUS_ALLOC_FAILED in the batched product

The above exception was the direct cause of the following exception:
test_ops.py:30: in test_matmul
    raise Exception("Caused by sample input at index 4: SampleInput()") from error
E   Exception: Caused by sample input at index 4: SampleInput()</failure></testcase><testcase classname="test_ops.TestOps" name="test_reduce" time="0.001" /><testcase classname="test_ops.TestOps" name="test_scatter" time="0.001"><skipped type="pytest.skip" message="needs two devices">/src/test_ops.py:37: needs two devices</skipped></testcase></testsuite></testsuites>
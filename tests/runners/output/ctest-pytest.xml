<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="1"
	failures="1"
	disabled="0"
	skipped="0"
	hostname=""
	time="0"
	timestamp="2026-12-29T05:20:38"
	>
	<testcase name="python_ops" classname="python_ops" time="0.698403" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0 -- /bin/python3
metadata: {'Python': '3.11.7', 'Platform': 'Linux', 'Packages': {'pytest': '9.2.0', 'pluggy': '1.7.0'}, 'Plugins': {'retry': '1.7.0', 'metadata': '3.1.1', 'xdist': '3.9.0', 'json-report': '1.5.0', 'reportlog': '1.0.0'}}
rootdir: /src
plugins: retry-1.7.0, metadata-3.1.1, xdist-3.9.0, json-report-1.5.0, reportlog-1.0.0
collecting ... collected 5 items

test_ops.py::TestOps::test_add PASSED                                    [ 20%]
test_ops.py::TestOps::test_conv FAILED                                   [ 40%]
test_ops.py::TestOps::test_matmul PASSED                                 [ 60%]
test_ops.py::TestOps::test_reduce PASSED                                 [ 80%]
test_ops.py::TestOps::test_scatter SKIPPED (needs two devices)           [100%]

=================================== FAILURES ===================================
______________________________ TestOps.test_conv _______________________________
test_ops.py:19: in test_conv
    raise KeyError("no solver")
E   KeyError: 'no solver'
=========================== short test summary info ============================
FAILED test_ops.py::TestOps::test_conv - KeyError: 'no solver'
==================== 1 failed, 3 passed, 1 skipped in 0.07s ====================
</system-out>
	</testcase>
</testsuite>

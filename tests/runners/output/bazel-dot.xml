<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="ops/dot_test.sh" tests="1" failures="0" errors="1">
    <testcase name="ops/dot_test.sh" status="run" duration="0" time="0"><error message="exited with error code 1"></error></testcase>
      <system-out>
Generated test.log (if the file is not UTF-8, then this may be unreadable):
<![CDATA[exec ${PAGER:-/usr/bin/less} "$0" || exit 1
Executing tests from //ops:dot_test
-----------------------------------------------------------------------------
[==========] Running 1 test from 1 test suite.
[ RUN      ] Dot.Large
dot_test.cc:12: Failure
The result is off by 3
[  FAILED  ] Dot.Large (4 ms)
[==========] 1 test from 1 test suite ran. (4 ms total)
[  PASSED  ] 0 tests.]]>
      </system-out>
    </testsuite>
</testsuites>

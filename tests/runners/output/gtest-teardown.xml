<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="0" disabled="0" errors="0" time="0." timestamp="2026-12-29T05:20:38.147" name="AllTests">
  <testsuite name="Axpy" tests="3" failures="0" disabled="0" skipped="0" errors="0" time="0." timestamp="2026-12-29T05:20:38.147">
    <testcase name="Small" file="/src/blas_test.cpp" line="19" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.147" classname="Axpy" />
    <testcase name="Strided" file="/src/blas_test.cpp" line="21" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.147" classname="Axpy" />
    <testcase name="Huge" file="/src/blas_test.cpp" line="27" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.147" classname="Axpy" />
  </testsuite>
  <testsuite name="Solver" tests="2" failures="0" disabled="0" skipped="1" errors="0" time="0." timestamp="2026-12-29T05:20:38.147">
    <testcase name="Lu" file="/src/blas_test.cpp" line="37" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.147" classname="Solver" />
    <testcase name="Qr" file="/src/blas_test.cpp" line="39" status="run" result="skipped" time="0." timestamp="2026-12-29T05:20:38.147" classname="Solver">
      <skipped message="/src/blas_test.cpp:39&#x0A;needs two devices&#x0A;"><![CDATA[/src/blas_test.cpp:39
needs two devices
]]></skipped>
    </testcase>
    <testcase name="" status="run" result="completed" classname="" time="0." timestamp="1970-01-01T00:00:00.000">
      <failure message="/src/blas_test.cpp:34&#x0A;Value of: fault(&quot;teardown&quot;)&#x0A;  Actual: true&#x0A;Expected: false&#x0A;a stream is still busy&#x0A;" type=""><![CDATA[/src/blas_test.cpp:34
Value of: fault("teardown")
  Actual: true
Expected: false
a stream is still busy
]]></failure>
    </testcase>
  </testsuite>
</testsuites>

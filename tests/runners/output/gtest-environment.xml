<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="0" disabled="0" errors="0" time="0." timestamp="2026-12-29T05:20:38.166" name="AllTests">
  <testsuite name="Axpy" tests="3" failures="0" disabled="0" skipped="3" errors="0" time="0." timestamp="1970-01-01T00:00:00.000">
    <testcase name="Small" file="/src/blas_test.cpp" line="19" status="run" result="skipped" time="0." timestamp="1970-01-01T00:00:00.000" classname="Axpy">
      <skipped message="/src/blas_test.cpp:19&#x0A;"><![CDATA[/src/blas_test.cpp:19
]]></skipped>
    </testcase>
    <testcase name="Strided" file="/src/blas_test.cpp" line="21" status="run" result="skipped" time="0." timestamp="1970-01-01T00:00:00.000" classname="Axpy">
      <skipped message="/src/blas_test.cpp:21&#x0A;"><![CDATA[/src/blas_test.cpp:21
]]></skipped>
    </testcase>
    <testcase name="Huge" file="/src/blas_test.cpp" line="27" status="run" result="skipped" time="0." timestamp="1970-01-01T00:00:00.000" classname="Axpy">
      <skipped message="/src/blas_test.cpp:27&#x0A;"><![CDATA[/src/blas_test.cpp:27
]]></skipped>
    </testcase>
  </testsuite>
  <testsuite name="Solver" tests="2" failures="0" disabled="0" skipped="2" errors="0" time="0." timestamp="1970-01-01T00:00:00.000">
    <testcase name="Lu" file="/src/blas_test.cpp" line="37" status="run" result="skipped" time="0." timestamp="1970-01-01T00:00:00.000" classname="Solver">
      <skipped message="/src/blas_test.cpp:37&#x0A;"><![CDATA[/src/blas_test.cpp:37
]]></skipped>
    </testcase>
    <testcase name="Qr" file="/src/blas_test.cpp" line="39" status="run" result="skipped" time="0." timestamp="1970-01-01T00:00:00.000" classname="Solver">
      <skipped message="/src/blas_test.cpp:39&#x0A;"><![CDATA[/src/blas_test.cpp:39
]]></skipped>
    </testcase>
  </testsuite>
  <testsuite name="NonTestSuiteFailure" tests="1" failures="1" disabled="0" skipped="0" errors="0" time="0." timestamp="1970-01-01T00:00:00.000">    <testcase name="" status="run" result="completed" classname="" time="0." timestamp="1970-01-01T00:00:00.000">
      <failure message="/src/blas_test.cpp:15&#x0A;Value of: fault(&quot;environment&quot;)&#x0A;  Actual: true&#x0A;Expected: false&#x0A;no device answers&#x0A;" type=""><![CDATA[/src/blas_test.cpp:15
Value of: fault("environment")
  Actual: true
Expected: false
no device answers
]]></failure>
    </testcase>
  </testsuite>
</testsuites>

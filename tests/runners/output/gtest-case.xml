<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="5" failures="2" disabled="0" errors="0" time="0." timestamp="2026-12-29T05:20:38.108" name="AllTests">
  <testsuite name="Axpy" tests="3" failures="1" disabled="0" skipped="0" errors="0" time="0." timestamp="2026-12-29T05:20:38.108">
    <testcase name="Small" file="/src/blas_test.cpp" line="19" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.108" classname="Axpy" />
    <testcase name="Strided" file="/src/blas_test.cpp" line="21" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.108" classname="Axpy">
      <failure message="/src/blas_test.cpp:24&#x0A;Expected equality of these values:&#x0A;  status&#x0A;    Which is: 6&#x0A;  status_success&#x0A;    Which is: 0&#x0A;" type=""><![CDATA[/src/blas_test.cpp:24
Expected equality of these values:
  status
    Which is: 6
  status_success
    Which is: 0
]]></failure>
    </testcase>
    <testcase name="Huge" file="/src/blas_test.cpp" line="27" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.109" classname="Axpy" />
  </testsuite>
  <testsuite name="Solver" tests="2" failures="1" disabled="0" skipped="1" errors="0" time="0." timestamp="2026-12-29T05:20:38.109">
    <testcase name="Lu" file="/src/blas_test.cpp" line="37" status="run" result="completed" time="0." timestamp="2026-12-29T05:20:38.109" classname="Solver">
      <failure message="/src/blas_test.cpp:37&#x0A;Value of: fault(&quot;case&quot;)&#x0A;  Actual: true&#x0A;Expected: false&#x0A;the pivot is zero&#x0A;" type=""><![CDATA[/src/blas_test.cpp:37
Value of: fault("case")
  Actual: true
Expected: false
the pivot is zero
]]></failure>
    </testcase>
    <testcase name="Qr" file="/src/blas_test.cpp" line="39" status="run" result="skipped" time="0." timestamp="2026-12-29T05:20:38.109" classname="Solver">
      <skipped message="/src/blas_test.cpp:39&#x0A;needs two devices&#x0A;"><![CDATA[/src/blas_test.cpp:39
needs two devices
]]></skipped>
    </testcase>
  </testsuite>
</testsuites>

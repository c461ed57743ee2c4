<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="memory_test" errors="1" failures="3" skipped="0" tests="6" hostname="tbd" time="0.001" timestamp="2026-12-29T05:20:38Z">
    <properties>
      <property name="random-seed" value="2600824378"/>
    </properties>
    <testcase classname="memory_test.global" name="Unit_known" time="0.000" status="run">
      <skipped message="TEST_CASE tagged with !mayfail"/>
      <failure message="1 == 2" type="CHECK">
FAILED:
  CHECK( 1 == 2 )
at /src/memory_test.cpp:24
      </failure>
    </testcase>
    <testcase classname="memory_test.global" name="Unit_peer" time="0.000" status="run">
      <error type="TEST_CASE">
FAILED:
peer access is off
at /src/memory_test.cpp:22
      </error>
    </testcase>
    <testcase classname="memory_test.global" name="Unit_copy" time="0.000" status="run"/>
    <testcase classname="memory_test.global" name="Unit_allocate" time="0.000" status="run">
      <failure message="false" type="REQUIRE">
FAILED:
  REQUIRE( false )
Error: out of memory
    Code: 2
    Str: allocate(&amp;pointer, bytes)
at /src/memory_test.cpp:8
      </failure>
    </testcase>
    <testcase classname="memory_test.global" name="Unit_sum" time="0.000" status="run">
      <failure message="total == 42" type="CHECK">
FAILED:
  CHECK( total == 42 )
with expansion:
  41 == 42
at /src/memory_test.cpp:19
      </failure>
    </testcase>
    <testcase classname="memory_test.global" name="Unit_launch" time="0.000" status="run">
      <failure message="false" type="REQUIRE">
FAILED:
  REQUIRE( false )
Error: no kernel image is available
    Code: 2
    Str: allocate(&amp;pointer, bytes)
at /src/memory_test.cpp:8
      </failure>
    </testcase>
    <system-out/>
    <system-err/>
  </testsuite>
</testsuites>

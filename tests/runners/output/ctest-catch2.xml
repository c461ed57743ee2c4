<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="6"
	failures="4"
	disabled="0"
	skipped="1"
	hostname=""
	time="0"
	timestamp="2026-12-29T05:20:38"
	>
	<testcase name="Unit_copy" classname="Unit_copy" time="0.00435343" status="run">
		<properties/>
		<system-out>Filters: "Unit_copy"
Randomness seeded to: 583839070
===============================================================================
All tests passed (1 assertion in 1 test case)

</system-out>
	</testcase>
	<testcase name="Unit_allocate" classname="Unit_allocate" time="0.00428111" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>Filters: "Unit_allocate"
Randomness seeded to: 3006724458

~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
memory_test is a Catch2 v3.16.0 host application.
Run with -? for options

-------------------------------------------------------------------------------
Unit_allocate
-------------------------------------------------------------------------------
/src/memory_test.cpp:13
...............................................................................

/src/memory_test.cpp:8: FAILED:
  REQUIRE( false )
with message:
  Error: out of memory
      Code: 2
      Str: allocate(&amp;pointer, bytes)

===============================================================================
test cases: 1 | 1 failed
assertions: 1 | 1 failed

</system-out>
	</testcase>
	<testcase name="Unit_launch" classname="Unit_launch" time="0.00414639" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>Filters: "Unit_launch"
Randomness seeded to: 3762901720

~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
memory_test is a Catch2 v3.16.0 host application.
Run with -? for options

-------------------------------------------------------------------------------
Unit_launch
-------------------------------------------------------------------------------
/src/memory_test.cpp:15
...............................................................................

/src/memory_test.cpp:8: FAILED:
  REQUIRE( false )
with message:
  Error: no kernel image is available
      Code: 2
      Str: allocate(&amp;pointer, bytes)

===============================================================================
test cases: 1 | 1 failed
assertions: 1 | 1 failed

</system-out>
	</testcase>
	<testcase name="Unit_sum" classname="Unit_sum" time="0.00402201" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>Filters: "Unit_sum"
Randomness seeded to: 3518417152

~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
memory_test is a Catch2 v3.16.0 host application.
Run with -? for options

-------------------------------------------------------------------------------
Unit_sum
-------------------------------------------------------------------------------
/src/memory_test.cpp:17
...............................................................................

/src/memory_test.cpp:19: FAILED:
  CHECK( total == 42 )
with expansion:
  41 == 42

===============================================================================
test cases: 1 | 1 failed
assertions: 1 | 1 failed

</system-out>
	</testcase>
	<testcase name="Unit_peer" classname="Unit_peer" time="0.00404867" status="fail">
		<failure message="Failed"/>
		<properties/>
		<system-out>Filters: "Unit_peer"
Randomness seeded to: 4214954698

~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
memory_test is a Catch2 v3.16.0 host application.
Run with -? for options

-------------------------------------------------------------------------------
Unit_peer
-------------------------------------------------------------------------------
/src/memory_test.cpp:22
...............................................................................

/src/memory_test.cpp:22: FAILED:
due to unexpected exception with message:
  peer access is off

===============================================================================
test cases: 1 | 1 failed
assertions: 1 | 1 failed

</system-out>
	</testcase>
	<testcase name="Unit_absent" classname="Unit_absent" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<properties/>
		<system-out>Unable to find executable: never_built</system-out>
	</testcase>
</testsuite>

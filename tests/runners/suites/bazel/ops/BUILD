load(":script.bzl", "script_test")

GTEST_FAILURE = """
echo '[==========] Running 1 test from 1 test suite.'
echo '[ RUN      ] Dot.Large'
echo 'dot_test.cc:12: Failure'
echo 'The result is off by 3'
echo '[  FAILED  ] Dot.Large (4 ms)'
echo '[==========] 1 test from 1 test suite ran. (4 ms total)'
echo '[  PASSED  ] 0 tests.'
exit 1
"""

script_test(name = "cached_test", text = "true")

script_test(name = "copy_test", text = "true")

script_test(name = "flaky_test", text = "[ -e $MARK ] && exit 0; touch $MARK" + GTEST_FAILURE)

script_test(name = "dot_test", text = GTEST_FAILURE)

script_test(name = "hang_test", text = "sleep 60")

script_test(
    name = "sharded_test",
    shard_count = 2,
    text = "touch $TEST_SHARD_STATUS_FILE; [ $TEST_SHARD_INDEX = 0 ] || { echo 'error: no device'; exit 1; }",
)

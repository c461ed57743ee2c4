<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="1" failures="0" skipped="0" tests="2" time="0.119" timestamp="2026-12-29T05:20:42.279092+00:00" hostname="toy"><testcase classname="test_ops.TestOps" name="test_add" time="0.002" /><testcase time="0.001" /><testcase classname="pytest" name="internal" time="0.000"><error message="internal error">Traceback (most recent call last):
  File "/python/site-packages/_pytest/main.py", line 333, in wrap_session
    session.exitstatus = doit(config, session) or 0
                         ^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/_pytest/main.py", line 387, in _main
    config.hook.pytest_runtestloop(session=session)
  File "/python/site-packages/pluggy/_caller.py", line 197, in __call__
    return self._hookexec(
           ^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_manager.py", line 183, in _hookexec
    return self._inner_hookexec(hook_name, methods, kwargs, firstresult)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 195, in _multicall
    raise exception
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/logging.py", line 829, in pytest_runtestloop
    return (yield)  # Run all the tests.
            ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/terminal.py", line 723, in pytest_runtestloop
    result = yield
             ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 147, in _multicall
    res = hook_impl.function(*args)
          ^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/_pytest/main.py", line 411, in pytest_runtestloop
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
  File "/python/site-packages/pluggy/_caller.py", line 197, in __call__
    return self._hookexec(
           ^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_manager.py", line 183, in _hookexec
    return self._inner_hookexec(hook_name, methods, kwargs, firstresult)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 195, in _multicall
    raise exception
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/warnings.py", line 75, in pytest_runtest_protocol
    return (yield)
            ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/assertion/__init__.py", line 212, in pytest_runtest_protocol
    return (yield)
            ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/pluggy/_execution.py", line 64, in run_old_style_hookwrapper
    return result.get_result()
           ^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_result.py", line 103, in get_result
    raise exc.with_traceback(tb)
  File "/python/site-packages/pluggy/_execution.py", line 49, in run_old_style_hookwrapper
    res = yield
          ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/pluggy/_execution.py", line 64, in run_old_style_hookwrapper
    return result.get_result()
           ^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_result.py", line 103, in get_result
    raise exc.with_traceback(tb)
  File "/python/site-packages/pluggy/_execution.py", line 49, in run_old_style_hookwrapper
    res = yield
          ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/unittest.py", line 610, in pytest_runtest_protocol
    return (yield)
            ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/faulthandler.py", line 102, in pytest_runtest_protocol
    return (yield)
            ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 147, in _multicall
    res = hook_impl.function(*args)
          ^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/_pytest/runner.py", line 118, in pytest_runtest_protocol
    runtestprotocol(item, nextitem=nextitem)
  File "/python/site-packages/_pytest/runner.py", line 139, in runtestprotocol
    reports.append(call_and_report(item, "call", log))
                   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/_pytest/runner.py", line 254, in call_and_report
    report: TestReport = ihook.pytest_runtest_makereport(item=item, call=call)
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_caller.py", line 197, in __call__
    return self._hookexec(
           ^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_manager.py", line 183, in _hookexec
    return self._inner_hookexec(hook_name, methods, kwargs, firstresult)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 195, in _multicall
    raise exception
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/pluggy/_execution.py", line 54, in run_old_style_hookwrapper
    teardown.send(result)
  File "/python/site-packages/pytest_retry/retry_plugin.py", line 173, in pytest_runtest_makereport
    original_report: pytest.TestReport = outcome.get_result()
                                         ^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_result.py", line 103, in get_result
    raise exc.with_traceback(tb)
  File "/python/site-packages/pluggy/_execution.py", line 49, in run_old_style_hookwrapper
    res = yield
          ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/tmpdir.py", line 385, in pytest_runtest_makereport
    rep = yield
          ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/pluggy/_execution.py", line 54, in run_old_style_hookwrapper
    teardown.send(result)
  File "/python/site-packages/pytest_jsonreport/plugin.py", line 83, in pytest_runtest_makereport
    report = (yield).get_result()
             ^^^^^^^^^^^^^^^^^^^^
  File "/python/site-packages/pluggy/_result.py", line 103, in get_result
    raise exc.with_traceback(tb)
  File "/python/site-packages/pluggy/_execution.py", line 49, in run_old_style_hookwrapper
    res = yield
          ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 167, in _multicall
    teardown.throw(exception)
  File "/python/site-packages/_pytest/skipping.py", line 280, in pytest_runtest_makereport
    rep = yield
          ^^^^^
  File "/python/site-packages/pluggy/_execution.py", line 147, in _multicall
    res = hook_impl.function(*args)
          ^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/src/conftest.py", line 6, in pytest_runtest_makereport
    raise RuntimeError("the device cannot be queried")
RuntimeError: the device cannot be queried</error></testcase></testsuite></testsuites>
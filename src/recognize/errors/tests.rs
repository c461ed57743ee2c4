use super::*;

const FRAMES: &str =
    "Traceback (most recent call last):\n  File \"/a/b.py\", line 3, in run\n    work()\n";
const LED_TO: &str = "\n\nThe above exception was the direct cause of the following exception:\n\n";

fn first_line(message: &str, trace: &str) -> String {
    let inner = innermost(message, trace);
    assert_eq!(innermost(&inner, trace), inner, "a second look changes it");
    inner.lines().next().unwrap().to_owned()
}

#[test]
fn the_traceback_of_another_process_gives_its_error() {
    for introduction in [
        "RuntimeError: Process 1 exited with error code 10 and exception:\n",
        "InductorError: SubprocException: An exception occurred in a subprocess:\n\n",
        "ProcessRaisedException: \n\n-- Process 0 terminated with the following error:\n",
        "OSError: Caught OSError in DataLoader worker process 0.\nOriginal ",
    ] {
        let message = format!("{introduction}{FRAMES}OSError: the disk is full\n\nTo execute this");
        assert_eq!(first_line(&message, ""), "OSError: the disk is full", "{introduction}");
        let cut_off = format!("{introduction}{FRAMES}");
        assert!(innermost(&cut_off, "").contains("rocess"));
    }
}

#[test]
fn a_pointer_gives_way_to_the_exception_that_led_to_it() {
    for wrapper in [
        "Exception: Caused by reference input at index 2: SampleInput()",
        "Exception: bad stride\n\nCaused by sample input at index 2: SampleInput()",
        "CompilationError: at 4:8:\n    x = helper(y)\n        ^",
    ] {
        let trace = format!("{FRAMES}ValueError: bad stride{LED_TO}{FRAMES}{wrapper}");
        assert_eq!(first_line(wrapper, &trace), "ValueError: bad stride", "{wrapper}");
    }
    let helpful = "ImportError: build the extension first";
    let trace = format!("{FRAMES}KeyError: 3{LED_TO}{FRAMES}{helpful}");
    assert_eq!(first_line(helpful, &trace), helpful);
}

#[test]
fn a_compiler_s_error_ends_with_its_reason() {
    let triton = "InductorError: CompilationError: at 9:4:\ndef kernel(x):\n    ^\nno fp8 here";
    assert_eq!(first_line(triton, ""), "CompilationError: no fp8 here");
    let native = "CppCompileError: C++ compile error\n\nCommand:\ng++ k.cpp\n\nOutput:\n\
                  /t/k.cpp:3:9: error: 'half' does not name a type\n    3 | half h;\n      | ^~~~";
    assert_eq!(first_line(native, ""), "CppCompileError: error: 'half' does not name a type");
    let backend =
        "BackendCompilerFailed: backend='inductor' raised:\nLoweringException: KeyError: 3";
    assert_eq!(first_line(backend, ""), "KeyError: 3");
}

#[test]
fn catch2_gives_its_message_where_the_assertion_says_nothing() {
    let reason = |block: &str| first_line("Failed", &format!("a.cc:6: FAILED:\n{block}\n\n====="));
    assert_eq!(
        reason("  REQUIRE( false )\nwith message:\n  Error: busy\n      Code: 3"),
        "Error: busy"
    );
    assert_eq!(reason("explicitly with message:\n  no peer"), "no peer");
    assert_eq!(reason("  CHECK( f() )\ndue to unexpected exception with message:\n  lost"), "lost");
    assert_eq!(
        reason("  CHECK( a == b )\nwith expansion:\n  1 == 2\nwith message:\n  row 4"),
        "CHECK( a == b ) with expansion: 1 == 2"
    );
}

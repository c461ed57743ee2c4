//! The signature of an error: its message with everything masked that differs between two
//! occurrences of the same fault.

mod headline;
mod masking;
mod nearness;

pub use self::nearness::nearest;
use super::{cut, regex};
use crate::model::{
    Cause, CauseId, TestName,
    text::{hash64, shortened},
};

/// Stored with each cause. Raise it when a change here gives any message another signature.
pub const VERSION: i32 = 3;

const MAX_SIGNATURE_BYTES: usize = 240;

/// The cause that a message shows, whatever test it came from.
pub fn of_message(message: &str) -> Cause {
    let title = cut(&headline::of(message), MAX_SIGNATURE_BYTES).trim().to_owned();
    let title = if title.is_empty() { "No message".to_owned() } else { title };
    Cause { id: id_of(&title), generic: is_generic(&title), title }
}

/// The cause of one test's failure: a generic message joins only the cases of one test function.
pub fn of_failure(message_cause: &Cause, test: &TestName) -> Cause {
    if !message_cause.generic {
        return message_cause.clone();
    }
    // A job's message names its component or step wherever it says nothing else.
    if test.component().is_some() {
        return Cause { generic: false, ..message_cause.clone() };
    }
    let function = test_function(test);
    let shown = shortened(&function, MAX_SIGNATURE_BYTES);
    Cause {
        id: id_of(&format!("{}\n{}\n{function}", message_cause.title, test.file)),
        title: format!("{} in {shown}", message_cause.title.trim_end_matches(['!', '.', ':'])),
        generic: true,
    }
}

fn id_of(signature: &str) -> CauseId {
    CauseId(hash64(signature))
}

/// A generated test's name without the parameters, device, dtype or position added to it.
pub fn test_function(test: &TestName) -> String {
    let leaf = test.leaf().split(['[', '/']).next().unwrap_or_default();
    let generated =
        regex!(r"(_(cuda|cpu|gpu|True|False|b?float\d*|u?int\d*|complex\d*|bool)(_.*)?|_?\d+)$");
    match generated.replace(leaf, "") {
        _ if test.name.is_empty() => test.file.clone(),
        function if function.is_empty() || function == "test" => leaf.to_owned(),
        function => function.into_owned(),
    }
}

fn is_generic(title: &str) -> bool {
    regex!(
        r"(?ix)
        ^No\ message$ | ^(?-i:[A-Z]\w*)?(Error|Exception|Failure|Failed):?$
        | (Tensor-likes|Scalars|Arrays)\ are\ not | Not\ equal\ to\ tolerance
        | ^(AssertionError:\ )?assert\b
        | ^AssertionError:\ (\S+\ (!=|==|is\ not|not\ (less|greater|found|raised))|\w+\ differ)
        | ^Expected\ equality | ^Value\ of: | ^Expected:
        | exit(ed)?\ (with\ )?(error\ )?(code|status) | timed?\ ?out\b
        | ^(Fatal\ Python\ error:\ )?(Segmentation\ fault|SegFault|Aborted|(Subprocess|Child)\ (aborted|killed))
        | ^(Fatal\ Python\ error:\ )?(Bus\ error|Illegal(\ instruction)?|Floating.point\ exception|Killed)$
        | ^(Numerical|Other|Interrupt|Not\ Run)$ | ^Windows\ fatal\ exception:\ (access\ violation|stack\ overflow)
        | ^(Received\ signal:\ )?(?-i:SIG[A-Z]{3,4})\b | ^terminate\ called\ (without|recursively)
        | while\ this\ test\ was\ running | failed\ outside\ any\ test | ^Required\ regular\ expression
        | ^(?-i:(REQUIRE|CHECK)\w*)\( | ^(\w+:\ )?Caused\ by\ \w+\ input | ^The\ difference\ between
        | worker\ .*\ crashed | DID\ NOT\ RAISE | XPASS\(strict\) | Unexpected\ success"
    )
    .is_match(title)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str) -> bool {
        of_message(a).id == of_message(b).id
    }

    #[test]
    fn noise_is_masked() {
        assert!(same(
            "Memory access fault by GPU node-3 (Agent handle: 0x55aa) on address 0x7f00. Reason: Unknown.",
            "Memory access fault by GPU node-8 (Agent handle: 0x12) on address (nil). Reason: Unknown.",
        ));
        assert!(same(
            "torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 MiB",
            "OutOfMemoryError: HIP out of memory. Tried to allocate 14 GiB\nmore advice",
        ));
        assert!(same(
            "Traceback (most recent call last):\n  File \"/a/b.py\", line 3, in f\n    g()\nOSError: no /a/b/c",
            "OSError: no /x/y/z.txt",
        ));
    }

    #[test]
    fn a_closing_request_and_folders_with_spaces_are_noise() {
        assert!(same("No kernel. Please tell us.", "No kernel! For more details, see the log."));
        assert!(same(r"Cannot open C:\Build Tools\bin\a.txt", r"Cannot open D:\ci\bin\a.txt"));
        assert!(!same("Please set ROCM_PATH", "Please install amdsmi"));
    }

    #[test]
    fn codes_and_names_are_kept() {
        assert!(!same("queue aborting with status: 0x100f", "queue aborting with status: 0x29"));
        assert!(!same("ImportError: libfoo.so.1: missing", "ImportError: libbar.so.1: missing"));
        assert!(!same("hipMalloc gave error code 2", "hipMalloc gave error code 700"));
    }

    #[test]
    fn a_machine_s_name_is_noise_but_a_server_s_and_a_windows_code_are_not() {
        assert!(same("node-a7:/src/a/b.cpp:9: no device", "box4:C:/src/a/b.cpp:9: no device"));
        let title = of_message("Get \"https://registry.test/v2/a\": timeout").title;
        assert_eq!(title, "Get \"https://registry.test\": timeout");
        let seh = |code| format!("SEH exception with code {code} thrown in the test body.");
        assert!(same(&format!("unknown file: error: {}", seh("0xc0000005")), &seh("0xc0000005")));
        assert!(!same(&seh("0xc0000005"), &seh("0xc0000094")));
    }

    #[test]
    fn a_comparison_shows_both_sides_and_keeps_the_values_of_statuses() {
        let title = |sides| {
            of_message(&format!("a.cpp:3\nExpected equality of these values:\n{sides}")).title
        };
        assert_eq!(
            title("  status\n    Which is: 6\n  blas_status_success\n    Which is: 0\nadvice"),
            "Expected equality of these values: status (6) and blas_status_success (0)"
        );
        assert_eq!(
            title("  sum\n    Which is: 41.5\n  42"),
            "Expected equality of these values: sum (<n>) and <n>"
        );
    }

    #[test]
    fn a_death_without_a_reason_is_generic() {
        for message in ["Numerical", "Killed", "The process ended while this test was running"] {
            assert!(of_message(message).generic, "{message}");
        }
    }

    #[test]
    fn a_generic_message_joins_only_one_test_function() {
        let cause = of_message("AssertionError: Tensor-likes are not close!");
        let of = |node_id| of_failure(&cause, &TestName::from_node_id(node_id)).id;
        assert!(cause.generic);
        assert_eq!(of("a.py::C::test_add_cuda_float16"), of("a.py::C::test_add_cuda_float32"));
        assert_ne!(of("a.py::C::test_add_cuda_float16"), of("a.py::C::test_mul_cuda_float16"));
    }
}

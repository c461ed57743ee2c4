//! The signature of an error: its message with everything masked that differs between two
//! occurrences of the same fault.

use std::collections::BTreeSet;

use super::{cut, regex};
use crate::model::{Cause, CauseId, TestName};

/// Stored with each cause. Raise it when a change here gives any message another signature.
pub const VERSION: i32 = 1;

const MAX_LINE_BYTES: usize = 1000;
const MAX_SIGNATURE_BYTES: usize = 240;

/// The cause that a message shows, whatever test it came from.
pub fn of_message(message: &str) -> Cause {
    let headline = headline(message);
    let title = cut(&mask(&headline), MAX_SIGNATURE_BYTES).trim().to_owned();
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
    Cause {
        id: id_of(&format!("{}\n{}\n{function}", message_cause.title, test.file)),
        title: format!("{} in {function}", message_cause.title.trim_end_matches(['!', '.', ':'])),
        generic: true,
    }
}

fn id_of(signature: &str) -> CauseId {
    let mut bytes = [0; 8];
    bytes.copy_from_slice(&blake3::hash(signature.as_bytes()).as_bytes()[..8]);
    CauseId(i64::from_be_bytes(bytes))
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

/// What the ROCm runtime prints before it aborts, without whatever stood before it on its line.
pub fn gpu_fault(text: &str) -> Option<&str> {
    let fault = regex!(
        r"(Memory access fault by GPU|HW Exception by GPU|HSA_STATUS_ERROR_\w+|GPU Hang|aborting with (status|error)).*"
    );
    let found = fault.find(text)?.as_str();
    Some(found.find("HSA_STATUS_ERROR_").map_or(found, |name| &found[name..]).trim_end())
}

/// The line, or two, that say what went wrong.
fn headline(message: &str) -> String {
    let message = regex!(r#"^failed on (setup|teardown) with ""#).replace(message, "");
    let lines: Vec<&str> = (message.lines().take(400))
        .map(|line| cut(line, MAX_LINE_BYTES))
        .filter(|line| !line.trim().is_empty())
        .collect();
    if let Some(fault) = lines.iter().find_map(|line| gpu_fault(line)) {
        return fault.to_owned();
    }
    let frame = regex!(r#"^\s*(File ".*", line \d+|Traceback \(most recent)"#);
    let location = regex!(
        r"^(\S+[:(]\d+\)?:?( Failure)?|unknown file(: Failure)?|Failed|terminate called .*)\s*$"
    );
    let start = match lines.first() {
        // A traceback ends in its error: the first unindented line after the last frame.
        Some(first) if frame.is_match(first) => {
            let last_frame = lines.iter().rposition(|line| frame.is_match(line)).unwrap_or(0);
            (last_frame + 1..lines.len()).find(|&index| !lines[index].starts_with([' ', '\t']))
        }
        _ => lines.iter().position(|line| !location.is_match(line)),
    };
    let mut rest =
        lines.iter().skip(start.unwrap_or(lines.len().saturating_sub(1))).map(|l| l.trim());
    let first = rest.next().unwrap_or_default();
    match rest.next() {
        Some(second) if first.ends_with(':') => format!("{first} {second}"),
        _ => first.to_owned(),
    }
}

fn mask(line: &str) -> String {
    let steps: [(&regex::Regex, &str); 19] = [
        // Log prefixes: glog, the HIP runtime, RCCL, torch.distributed, C++'s terminate handler.
        (
            regex!(
                r"^[EWF]\d{4} [\d:.]+ +\d+ \S+\] |^:\d+:\S+ *:\d+ *: .*? us: (\[.*?\] )?|^\S+:\d+:\d+ \[\d+\] |^\[rank\d+\]: *|^what\(\): *"
            ),
            "",
        ),
        (regex!(r"^(?:[a-z_]\w*\.)+([A-Z]\w*(:|$))"), "$1"),
        (regex!(r#"^"|"$|\.? Please file an issue.*"#), ""),
        (regex!(r"(?i)[a-z]:\\Program Files( \(x86\))?"), r"C:\programs"),
        (regex!(r"^\S+\(\d+\): error: |^Execution of replica \d+ failed: "), ""),
        // XLA numbers its operations, and a long fraction would pass for an id.
        (regex!(r"([A-Za-z])(\.\d+)+\b"), "$1"),
        (regex!(r"(\d\.\d{6})\d+"), "$1"),
        // A library's name says which one is missing; its folder and version do not.
        (regex!(r#"(?:[A-Za-z]:)?[\w.~+-]*(?:[/\\]+[\w.+@-]+){2,}|[\w.-]+/[\w-]+\.\w+"#), "<path>"),
        (regex!(r"(<path>|\w\.(?:cc|cpp|h|hpp|hip|cu|py))(:\d+)+"), "$1"),
        (
            regex!(
                r"(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,}\b|\btmp\w{6,}"
            ),
            "<id>",
        ),
        (regex!(r"(?i)((?:code|status|errno)[:= ]+\(?)0x([0-9a-f]{1,4})\b"), "${1}hex_$2"),
        (
            regex!(r"(?i)\b((?:error code|errno|status|signal|exit code)[:= ]+-?)(\d{1,4})\b"),
            "${1}dec_$2",
        ),
        (regex!(r"\b0[xX][0-9a-fA-F]+\b|\(nil\)"), "<address>"),
        (regex!(r"\b\d+(\.\d+)? ?([KMGT]i?B|bytes)\b"), "<size>"),
        (regex!(r"(^|[^\w.])-?\d+(\.\d*)*([eE][-+]?\d+)?(ms|s|us|min)?\b"), "${1}<n>"),
        (regex!(r"<n>(,? <n>)+,?|<n>,([)\]])"), "<n>$2"),
        (regex!(r"\bhex_"), "0x"),
        (regex!(r"\bdec_"), ""),
        (regex!(r"\s+"), " "),
    ];
    steps.iter().fold(line.to_owned(), |text, (pattern, with)| {
        pattern.replace_all(&text, *with).into_owned()
    })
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
        | ^(Fatal\ Python\ error:\ )?(Segmentation\ fault|SegFault|Aborted|Subprocess\ aborted)
        | worker\ .*\ crashed | DID\ NOT\ RAISE | XPASS\(strict\) | Unexpected\ success"
    )
    .is_match(title)
}

/// The few among `others` with much the same words, the nearest first. It only ever suggests a
/// merge. A generic message is near nothing.
pub fn nearest(cause: &Cause, others: Vec<Cause>) -> Vec<Cause> {
    const LEAST_LIKENESS: f64 = 0.7;
    const MAX_SUGGESTED: usize = 4;
    let others = others.into_iter().filter(|other| !cause.generic && other.id != cause.id);
    let mut near: Vec<(f64, Cause)> = others
        .map(|other| (likeness(&cause.title, &other.title), other))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .collect();
    near.sort_by(|(a, a_cause), (b, b_cause)| b.total_cmp(a).then(a_cause.id.cmp(&b_cause.id)));
    near.into_iter().take(MAX_SUGGESTED).map(|(_, cause)| cause).collect()
}

/// How alike two causes' titles are, from 0 to 1.
fn likeness(a: &str, b: &str) -> f64 {
    let words = |title| -> BTreeSet<&str> {
        let words = regex!(r"<\w+>|\w+").find_iter(title).map(|word| word.as_str());
        words
            .filter(|word| !word.starts_with('<') && !regex!(r"^[A-Z]\w*Error$").is_match(word))
            .collect()
    };
    let (a, b) = (words(a), words(b));
    let (shared, fewest) = (a.intersection(&b).count() as f64, a.len().min(b.len()));
    // One text may be the other with a wrapper's words around it.
    let within = if fewest >= 4 { shared / fewest as f64 * 0.9 } else { 0.0 };
    (2.0 * shared / (a.len() + b.len()).max(1) as f64).max(within)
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
    fn codes_and_names_are_kept() {
        assert!(!same("queue aborting with status: 0x100f", "queue aborting with status: 0x29"));
        assert!(!same("ImportError: libfoo.so.1: missing", "ImportError: libbar.so.1: missing"));
        assert!(!same("hipMalloc gave error code 2", "hipMalloc gave error code 700"));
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

//! Takes out of a line what differs between two occurrences of the same fault.

use crate::recognize::regex;

pub fn mask(line: &str) -> String {
    let steps: [(&regex::Regex, &str); 24] = [
        // Log prefixes: glog, the HIP runtime, RCCL, torch.distributed, C++'s terminate handler.
        (
            regex!(
                r"^[EWF]\d{4} [\d:.]+ +\d+ \S+\] |^:\d+:\S+ *:\d+ *: .*? us: (\[.*?\] )?|^\S+:\d+:\d+ \[\d+\] |^\[rank\d+\]: *|^what\(\): *"
            ),
            "",
        ),
        (regex!(r"^(?:[a-z_]\w*\.)+([A-Z]\w*(:|$))"), "$1"),
        (regex!(r#"^"|"$"#), ""),
        // A closing request to the reader says nothing of the fault, and releases reword it.
        (regex!(r"[.!] +(?i:please|for more (information|details))\b.*"), ""),
        // The name of a folder on Windows may have spaces, at which a path would otherwise end.
        (regex!(r"\b[A-Za-z]:\\(?:[\w.()+@-]+(?: [\w.()+@-]+){0,3}\\)+"), r"C:\folder\"),
        (regex!(r"^(\S+\(\d+\)|unknown file): error: |^Execution of replica \d+ failed: "), ""),
        // XLA numbers its operations, and a long fraction would pass for an id.
        (regex!(r"([A-Za-z])(\.\d+)+\b"), "$1"),
        (regex!(r"(\d\.\d{6})\d+"), "$1"),
        // A server's name is kept, but not that of the machine in front of a path.
        (regex!(r#"\b(https?)://([\w.-]+)[^\s"')]*"#), "$1:<slashes>$2"),
        (regex!(r"(^|[^\w.:-])[\w.-]{2,}:((?:[A-Za-z]:)?[/\\]\w)"), "$1$2"),
        // Paths, and the line numbers that follow a file's name.
        (regex!(r#"(?:[A-Za-z]:)?[\w.~+-]*(?:[/\\]+[\w.+@-]+){2,}|[\w.-]+/[\w-]+\.\w+"#), "<path>"),
        (regex!(r"(<path>|\w\.(?:cc|cpp|h|hpp|hip|cu|py))(:\d+)+"), "$1"),
        (
            regex!(
                r"(?i)\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{16,}\b|\btmp\w{6,}"
            ),
            "<id>",
        ),
        (regex!(r"(?i)((?:code|status|errno)[:= ]+\(?)0x([0-9a-f]{1,4})\b"), "${1}hex_$2"),
        // Windows' own codes look like addresses.
        (regex!(r"(?i)((?:code|status|exception)[:= ]+\(?)0x([8ce][0-9a-f]{7})\b"), "${1}hex_$2"),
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
        (regex!(r"<slashes>"), "//"),
        (regex!(r"\s+"), " "),
    ];
    steps.iter().fold(line.to_owned(), |text, (pattern, with)| {
        pattern.replace_all(&text, *with).into_owned()
    })
}

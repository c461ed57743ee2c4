//! How much a line says about why a job failed, judged by its shape alone.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::{
    model::LineShape,
    recognize::{errors, regex},
    reports::log::{dialect::exit_code, wrappers},
};

/// The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It only passes on that something inside failed: `ninja: build stopped`, an exit code.
    Relay,
    /// A short statement that something failed.
    Statement,
    /// A tool calls it an error.
    Error,
    /// An exception, a crash, or a fault of the loader, the shell or the system.
    Fault,
    Compile,
    Configured,
}

/// Most lines have none of these, and are passed over at once.
#[rustfmt::skip]
const HINTS: [&str; 32] = [
    "err", "fail", "fatal", "not found", "exception", "fault", "killed", "abort", "denied",
    "timed out", "timeout", "undefined", "no space", "what()", "panic", "no such", "***", "stopped",
    "sanitizer", "hang", "cannot", "could not", "unable", "exit", "memory", "e: ", "assert",
    "not recognized", "illegal", "refused", "unresolved", "mismatch",
];

/// How the lines of shells, and those of GitHub, Buildkite and Jenkins, begin.
#[rustfmt::skip]
const CHATTER: [&str; 13] = [
    "+ ", "++", "##[", "[command]", "::", "(node:", "(Use `node",
    "~~~ ", "--- ", "^^^ ", "$ ",
    "[Pipeline] ", "Finished: ",
];

pub fn weigh(line: &str) -> Option<Weight> {
    static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
        builder.build(HINTS).expect("the hints are valid constants")
    });
    if !FINDER.is_match(line) {
        return None;
    }
    let annotation = line.strip_prefix("##[error]");
    let text = without_prefixes(annotation.unwrap_or(line));
    if is_noise(text) && annotation.is_none() {
        None
    } else if is_compile_error(text) {
        Some(Weight::Compile)
    } else if is_relay(text) {
        Some(Weight::Relay)
    } else if is_fault(text) {
        Some(Weight::Fault)
    } else if annotation.is_some() || is_error(text) {
        Some(Weight::Error)
    } else {
        is_statement(text).then_some(Weight::Statement)
    }
}

/// The CI system's own line on how a step ended. Nothing after it belongs to the failure.
pub fn verdict(line: &str) -> Option<LineShape> {
    let Some(text) = line.strip_prefix("##[error]") else { return verdict_elsewhere(line) };
    let timeout = regex!(r"(?i)^The (action|job|step) .*(timed out|exceeded the maximum)");
    let runner = regex!(r"(?i)runner\b.*(shutdown signal|lost communication|was lost)");
    if timeout.is_match(text) {
        Some(LineShape::Timeout)
    } else if runner.is_match(text) {
        Some(LineShape::RunnerLost)
    } else if regex!(r"^(The operation|A task|The run) was cancell?ed").is_match(text) {
        Some(LineShape::Cancelled)
    } else {
        regex!(r"(?i)\b(with exit|exited with) code -?\d+")
            .is_match(text)
            .then_some(LineShape::Bare)
    }
}

/// As [`verdict`], in the words of Buildkite and Jenkins.
fn verdict_elsewhere(line: &str) -> Option<LineShape> {
    if exit_code(line).is_some() {
        Some(LineShape::Bare)
    } else if wrappers::is_timeout(line) {
        Some(LineShape::Timeout)
    } else {
        wrappers::is_cancellation(line).then_some(LineShape::Cancelled)
    }
}

/// Whether it is gtest's word that a test failed, which follows the reason and does not repeat it.
pub fn names_failed_test(line: &str) -> bool {
    regex!(r"^\[ +FAILED +\] ").is_match(without_prefixes(line))
}

/// Whether it is something that a program said, and not the shell's or the CI system's chatter.
pub fn is_output(line: &str) -> bool {
    let text = line.trim_start();
    text.contains(char::is_alphabetic) && !CHATTER.iter().any(|start| text.starts_with(start))
}

/// Without what build tools, docker, ctest and process launchers put in front of others' lines.
pub fn without_prefixes(line: &str) -> &str {
    let prefix = regex!(
        r"^\s*(?:(?:#\d+ [\d.]+|\d+:|\d+\.\d+|\[rank\d+\]:|\([\w ]+ pid=\d+\)|\[[\w./+-]+(?: \w+)?\])\s+)*"
    );
    let length = prefix.find(line).map_or(0, |found| found.end());
    // `[ERROR]` is the line's own word.
    if regex!(r"(?i)\[(error|fatal)\]").is_match(&line[..length]) {
        return line.trim_start();
    }
    &line[length..]
}

/// Warnings, echoed commands, quoted source, passing tests and probes that are meant to fail.
fn is_noise(text: &str) -> bool {
    regex!(
        r#"(?x)
        ^(\++\ |\#\#\[|\[command\]|File\ "|raise\ |except\b|at\ |--\ |\d+\s+\||\||echo\ )
        | ^(?i:\[?(warn(ing)?|info|debug|hint|note)\b) | ^W\d{4}\  | ^\S+:\ (warning|note|remark):
        | ^\[\ *(RUN|OK|PASSED|SKIPPED|-+|=+)\ *\] | \b(PASSED|SKIPPED|XFAIL)\b | \ Passed\ +[\d.]+\ sec
        | ^\[\s*\d+(/\d+|%)\]\  | ^Start\ +\d+:
        | (?i:\b(0|no)\ (tests?\ )?(errors?|failures?|failed)\b|\(ignored\)|\bretrying\b)"#
    )
    .is_match(text)
}

fn is_compile_error(text: &str) -> bool {
    regex!(
        r"(?x)
        \.\w{1,5}(:\d+(:\d+)?|\(\d+(,\d+)?\))\ ?:\ (fatal\ )?error(\ [A-Z]+\d+)?:
        | ^(\S*[/\\])?(ld(\.\w+)?|lld(-link)?|LINK|nvcc|ptxas|cc1\w*)\ ?(fatal\ *)?:\ (fatal\ )?error\b
        | \berror\ LNK\d+ | undefined\ reference\ to | \bld:\ cannot\ find | internal\ compiler\ error
        | ^error\[E\d+\] | ^CMake\ Error\b | ^LLVM\ ERROR: | ^ninja:\ error:
        | \*\*\*\ No\ rule\ to\ make\ target"
    )
    .is_match(text)
        // gtest writes a failed check as MSVC writes an error, but without a code.
        && !regex!(r"\(\d+\): error: (Expected|Value of|Failed|The difference)").is_match(text)
}

fn is_relay(text: &str) -> bool {
    regex!(
        r"(?x)
        ^(ninja:\ build\ stopped|FAILED:\ |g?make(\[\d+\])?:\ \*\*\*|\*\*\*\ |collect2:|Errors\ while\ running)
        | ^(\S*\.)?(CalledProcessError|ChildFailedError|ProcessExitedException)\b
        | ^\d+\ errors?\ generated | subprocess-exited-with-error | \bsubprocess\ exited\b
        | (?i:(failed|exited|completed|finished|terminated)\ with\ (non-zero\ )?(exit\ |error\ |return\ )?(code|status))
        | (?i:non-zero\ (exit\ )?(code|status)|did\ not\ complete\ successfully|Failed\ to\ build\ (one|installable))"
    )
    .is_match(text)
}

fn is_fault(text: &str) -> bool {
    errors::gpu_fault(text).is_some()
        || regex!(
            r"(?x)
            ^(E\s+)?([A-Za-z_]\w*\.)*[A-Z]\w*(Error|Exception|Timeout|Expired)(:\ |$) | ^Exception:\ .
            | error\ while\ loading\ shared\ libraries | symbol\ lookup\ error
            | :\ (command\ )?not\ found$ | is\ not\ recognized\ as\ (an\ internal|the\ name)
            | ^\S+:\ (line\ )?\d+:\ .*(No\ such\ file\ or\ directory|Permission\ denied|Killed|unbound\ variable)
            | No\ space\ left\ on\ device | Cannot\ allocate\ memory | Out\ of\ memory:\ Kill
            | ^what\(\): | Sanitizer:\  | ^Fatal\ Python\ error: | Assertion\ .*\ failed | \bpanicked\ at\b
            | ^(fatal|panic|E):\  | Error\ response\ from\ daemon | ^curl:\ \(\d+\)
            | ^ERROR:\ (No\ matching\ distribution|Could\ not\ (find|install|open)|Cannot\ install)"
        )
        .is_match(text)
}

fn is_error(text: &str) -> bool {
    regex!(
        r"(?x)
        ^(?i:\[?(error|fatal|critical)\]?)([:\ ]|$) | ^npm\ (ERR!|error) | ^[EF]\d{4}\  | ^[\w./+-]+:\ (fatal\ )?(?i:error):
        | \b(ERROR|FATAL|FAIL|FAILURE):\  | ^FAILED\ \S | ^\[\ +FAILED\ +\]\ \D | \*\*\*(Failed|Exception|Timeout)
        | :\d+:\ Failure$ | \(\d+\):\ error:\  | ^(Segmentation\ fault|Aborted|Killed|Bus\ error|Illegal\ instruction)
        | \b(HIP|CUDA|NCCL|RCCL|rocBLAS)\ (error|failure)\b"
    )
    .is_match(text)
}

fn is_statement(text: &str) -> bool {
    const MAX_BYTES: usize = 200;
    let says_so = regex!(
        r"(?ix) (^|\ )(failed|timed\ out|denied|refused|mismatch(ed)?|not\ found)([\ .!:,]|$)
        | ^(cannot|could\ not|unable\ to)\b"
    );
    text.len() <= MAX_BYTES && says_so.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::{Weight::*, *};

    #[test]
    fn lines_are_weighed_by_their_shape() {
        for (line, expected) in [
            ("[lib] a/b.cpp:4:1: error: no member named 'x'", Some(Compile)),
            (r"C:\s\k.cpp(12,3): error C2039: 'x': is not a member", Some(Compile)),
            ("#12 4.51 ld.lld: error: undefined symbol: f", Some(Compile)),
            ("E   SyntaxError: invalid syntax", Some(Fault)),
            ("(Core pid=7) torch.OutOfMemoryError: HIP out of memory", Some(Fault)),
            ("./run.sh: line 4: hipcc: command not found", Some(Fault)),
            ("[ERROR] the index is stale", Some(Error)),
            (r"C:\s\t.cpp(12): error: Expected equality of these values:", Some(Error)),
            ("Checksum verification failed", Some(Statement)),
            ("subprocess.CalledProcessError: Command 'x' died", Some(Relay)),
            ("clang++: error: linker command failed with exit code 1", Some(Relay)),
            ("make[2]: *** [all] Error 2", Some(Relay)),
            ("-- Performing Test HAVE_X - Failed", None),
            ("+ echo 'ERROR: never printed'", None),
            ("    raise ValueError('x')", None),
            ("[       OK ] Errors.FailedAlloc (1 ms)", None),
            ("[12/80] Building CXX object error.cpp.o", None),
            ("100% tests passed, 0 tests failed out of 4", None),
        ] {
            assert_eq!(weigh(line), expected, "{line}");
        }
    }
}

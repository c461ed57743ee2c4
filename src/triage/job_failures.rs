//! Whether a failed job is a job failure, of which kind, and under which message it is grouped.

use crate::{
    model::{FailureKind, JobFailure, LineShape, LogEnd, Role, Step, speaks_of_tests},
    recognize::regex,
};

/// What is known of a job that failed.
#[derive(Clone, Copy)]
pub struct FailedJob<'a> {
    pub role: Role,
    pub component: &'a str,
    pub failed_step: Option<&'a str>,
    pub steps: &'a [Step],
    /// `None` where its log is missing or empty.
    pub log: Option<&'a LogEnd>,
    pub has_results: bool,
    pub has_failed_test: bool,
    /// Its provider says so.
    pub has_timed_out: bool,
}

impl FailedJob<'_> {
    /// `None` if its failed tests explain it. They do not explain why it ran out of time while
    /// others were still finishing.
    pub fn failure(&self) -> Option<JobFailure> {
        let was_too_slow = self
            .log
            .is_some_and(|log| log.shape == LineShape::Timeout && !log.progress.has_stalled);
        if self.has_failed_test && !was_too_slow {
            return None;
        }
        let kind = self.kind();
        Some(JobFailure { kind, message: self.message(kind) })
    }

    fn shape(&self) -> Option<LineShape> {
        self.log.map(|log| log.shape).or(self.has_timed_out.then_some(LineShape::Timeout))
    }

    /// Its provider's name for it, or else the log's.
    fn step_name(&self) -> Option<&str> {
        let in_timeout = |log: &LogEnd| {
            let quoted = regex!(r"^The action '(.+)' has timed out").captures(&log.key_line)?;
            Some(quoted.get(1)?.range())
        };
        let of_log = self.log.map(|log| match in_timeout(log) {
            Some(name) => &log.key_line[name],
            None => log.command.as_str(),
        });
        self.failed_step.or(of_log).filter(|name| !name.is_empty())
    }

    fn kind(&self) -> FailureKind {
        let has_begun_tests =
            self.has_results || self.log.is_some_and(|log| log.progress.has_begun());
        let step = self.step_name().unwrap_or_default();
        let is_machines = self.log.is_some_and(|log| is_of_the_machine(&log.key_line));
        match (self.role, self.shape()) {
            (Role::Sanity, _) | (_, Some(LineShape::RunnerLost)) => FailureKind::Setup,
            (_, Some(LineShape::CompileError)) if !has_begun_tests => FailureKind::Build,
            (Role::Build, _) if prepares(step) => FailureKind::Setup,
            (Role::Build, _) => FailureKind::Build,
            (_, Some(LineShape::Timeout)) if has_begun_tests => FailureKind::Timeout,
            _ if has_begun_tests => FailureKind::Script,
            _ if builds(step) && !prepares(step) => FailureKind::Build,
            _ if prepares(step) || self.is_before_tests() => FailureKind::Setup,
            (_, Some(LineShape::Timeout)) => FailureKind::Timeout,
            _ if is_machines && self.failed_step.is_none() => FailureKind::Setup,
            _ => FailureKind::Script,
        }
    }

    /// Whether it has a step that tests, and failed before it came to one.
    fn is_before_tests(&self) -> bool {
        let failed = self.steps.iter().position(|step| Some(&*step.name) == self.failed_step);
        let first_test = self.steps.iter().position(|step| tests(&step.name));
        failed.zip(first_test).is_some_and(|(failed, first_test)| failed < first_test)
    }

    /// A key line that says why joins all jobs that have it. One that does not joins only those of
    /// one component, or before the tests those of one step.
    fn message(&self, kind: FailureKind) -> String {
        let component = self.component;
        let place = match (kind, self.step_name()) {
            (FailureKind::Setup, Some(step)) => format!("The step “{step}”"),
            (_, Some(step)) => format!("The step “{step}” of {component}"),
            (_, None) => format!("A job of {component}"),
        };
        let Some(log) = self.log else {
            let ending = if self.has_timed_out { "ran out of time" } else { "failed" };
            return format!("{place} {ending}, and its log is missing");
        };
        let key_line = &log.key_line;
        let only_counts =
            regex!(r"^=* ?\d+ (failed|errors?)\b[\w ,]* in [\d.]+s\b").is_match(key_line);
        match log.shape {
            LineShape::Error | LineShape::LastWords if only_counts => {
                format!("Tests of {component} failed, and the log does not name them\n{key_line}")
            }
            LineShape::Timeout if kind == FailureKind::Timeout => timeout_message(component, log),
            LineShape::Timeout => format!("{place} ran out of time\n{key_line}"),
            LineShape::RunnerLost => format!("The runner was lost\n{key_line}"),
            LineShape::Bare | LineShape::Cancelled => {
                format!("{place} failed without naming an error\n{key_line}")
            }
            LineShape::LastWords if log.progress.has_begun() => {
                format!("{place} failed without naming an error\n{key_line}")
            }
            LineShape::CompileError | LineShape::Error | LineShape::LastWords => key_line.clone(),
        }
    }
}

fn timeout_message(component: &str, log: &LogEnd) -> String {
    let progress = log.progress;
    let headline = if progress.finished > 0 && !progress.has_stalled {
        "was too slow: it ran out of time, but no test hung"
    } else {
        "ran out of time with no test running"
    };
    let finished = match progress.planned {
        Some(planned) => format!("It had finished {} of {planned} tests.", progress.finished),
        None if progress.finished == 0 => "It had finished no test.".to_owned(),
        None => format!("It had finished {} tests.", progress.finished),
    };
    format!("{component} {headline}\n{finished}\n{}", log.key_line)
}

/// Whether another try, on another machine or a minute later, may well get past this error.
pub fn is_of_the_machine(message: &str) -> bool {
    regex!(
        r"(?ix) handshake\ timeout | (read|connect|connection|i/o|operation|download\ has)\ ?timed?\ ?out
        | connection\ (reset|refused|aborted|broken) | network\ is\ unreachable | rate\ limit
        | (could\ not\ resolve|name\ resolution|no\ such\ host) | unexpected\ (EOF|disconnect)
        | service\ unavailable | bad\ gateway | gateway\ time-?out | too\ ?many\ ?requests
        | failed\ to\ download\ (action|archive) | no\ space\ left | docker\ daemon
        | runner\ was\ lost | shutdown\ signal | lost\ communication
        # Without a log, only a step that does nothing but fetch tells whose fault it is.
        | ^The\ step\ “[^”]*(pull|download|initialize\ containers|set\ up\ job)[^”]*”\ failed,\ and\ its\ log\ is"
    )
    .is_match(message)
}

fn prepares(step: &str) -> bool {
    regex!(
        r"(?ix) (\b|_)(set[\ _-]?up|init|check(ing)?[\ _-]?(out|repo)|fetch|download|pull|install|prepar
        |log[\ _-]?in|credential|health|sanity|driver|clone)"
    )
    .is_match(step)
}

fn builds(step: &str) -> bool {
    regex!(r"(?i)\b(build|compile|configure|cmake|ninja|make)\b").is_match(step) && !tests(step)
}

fn tests(step: &str) -> bool {
    speaks_of_tests(step) && !prepares(step)
}

#[cfg(test)]
mod tests {
    use super::{FailureKind::*, *};
    use crate::model::TestProgress;

    fn log(shape: LineShape, key_line: &str) -> LogEnd {
        LogEnd { shape, key_line: key_line.into(), ..LogEnd::default() }
    }

    fn job<'a>(role: Role, step: &'a str, log: &'a LogEnd) -> FailedJob<'a> {
        FailedJob {
            role,
            component: "blas",
            failed_step: Some(step),
            steps: &[],
            log: Some(log),
            has_results: false,
            has_failed_test: false,
            has_timed_out: false,
        }
    }

    #[test]
    fn the_role_the_step_and_the_line_give_the_kind() {
        for (role, step, shape, expected) in [
            (Role::Build, "Build stage", LineShape::Error, Build),
            (Role::Build, "Build stage", LineShape::Timeout, Build),
            (Role::Build, "Fetch sources", LineShape::Error, Setup),
            (Role::Build, "Build stage", LineShape::RunnerLost, Setup),
            (Role::Sanity, "Test", LineShape::Error, Setup),
            (Role::Test, "Run setup test environment", LineShape::Error, Setup),
            (Role::Test, "GPU sanity check", LineShape::Timeout, Setup),
            (Role::Test, "Test", LineShape::CompileError, Build),
            (Role::Test, "Test", LineShape::Timeout, Timeout),
            (Role::Test, "Test", LineShape::Error, Script),
            (Role::Other, "Lint", LineShape::Error, Script),
        ] {
            let failure = job(role, step, &log(shape, "x")).failure().unwrap();
            assert_eq!(failure.kind, expected, "{role:?} {step} {shape:?}");
        }
    }

    #[test]
    fn a_failed_test_explains_all_but_a_job_that_was_too_slow() {
        let mut log = log(LineShape::Timeout, "The action 'Test' has timed out after 60 minutes.");
        log.progress = TestProgress { finished: 15, planned: Some(168), has_stalled: false };
        let slow = FailedJob { has_failed_test: true, ..job(Role::Test, "Test", &log) }.failure();
        let expected = "blas was too slow: it ran out of time, but no test hung\n\
                        It had finished 15 of 168 tests.";
        assert!(slow.unwrap().message.starts_with(expected));

        log.progress.has_stalled = true;
        let hung = FailedJob { has_failed_test: true, ..job(Role::Test, "Test", &log) };
        assert_eq!(hung.failure(), None);
    }

    #[test]
    fn a_line_that_does_not_say_why_joins_one_step_or_one_component() {
        let headline = |step| {
            let failure = job(Role::Test, step, &log(LineShape::Bare, "exit code 1")).failure();
            failure.unwrap().message.lines().next().unwrap().to_owned()
        };
        assert_eq!(headline("Checkout"), "The step “Checkout” failed without naming an error");
        assert_eq!(headline("Test"), "The step “Test” of blas failed without naming an error");
    }

    #[test]
    fn closing_totals_and_a_timeout_without_a_log_join_one_component() {
        let totals = log(LineShape::Error, "=== 3 failed, 40 passed in 61.20s (0:01:01) ===");
        let counted = job(Role::Test, "", &totals);
        assert!(counted.failure().unwrap().message.starts_with("Tests of blas failed, and"));
        let late = FailedJob { log: None, has_timed_out: true, ..counted }.failure().unwrap();
        assert_eq!(late.kind, Timeout);
        assert_eq!(late.message, "A job of blas ran out of time, and its log is missing");
    }

    #[test]
    fn only_the_network_the_disk_and_the_runner_are_the_machines() {
        assert!(is_of_the_machine("Get \"https://r/v2/\": net/http: TLS handshake timeout"));
        assert!(is_of_the_machine("ReadTimeoutError: Read timeout on endpoint URL"));
        assert!(!is_of_the_machine("manifest for python:9 not found: manifest unknown"));
        assert!(!is_of_the_machine("SyntaxError: invalid syntax"));
    }
}

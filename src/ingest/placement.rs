//! Where a job's results go: by the source's rules, and for the rest by what its names tell.

use crate::{
    config::{Config, LogUse, Matched, Source, check_name},
    model::{
        Job, JobState, Os, Pipeline, ProviderName, Purpose, RepoName, Role, Target,
        speaks_of_tests, text::own_job_name,
    },
    recognize::{Targets, cut, jobs},
    reports::{EndSearch, FactPattern, LogQuestions, Stop},
};

const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub project: String,
    /// These four are set where the pipeline's own head is not what was tested.
    pub repo: Option<RepoName>,
    pub branch: Option<String>,
    pub pull: Option<i32>,
    pub commit: Option<String>,
    pub is_commit_in_log: bool,
    pub target: Target,
    /// The target before the log has told which chip of a family was free.
    pub asked: Target,
    pub variant: String,
    pub component: String,
    pub shard: Option<i32>,
    pub os: Os,
    pub role: Role,
    pub purpose: Purpose,
    pub rocm_version: Option<String>,
    pub time_limit_minutes: Option<i32>,
    pub muted: bool,
    pub is_by_rule: bool,
    pub log: LogUse,
    pub reports_url: Option<String>,
    pub log_url: Option<String>,
}

impl Placement {
    fn is_same_history(&self, other: &Self) -> bool {
        self.project == other.project
            && self.repo == other.repo
            && self.branch == other.branch
            && self.pull == other.pull
            && self.purpose == other.purpose
    }

    pub fn is_same_lane(&self, other: &Self) -> bool {
        self.is_same_history(other) && self.target == other.target && self.variant == other.variant
    }

    /// Whether the job should have results, even if it uploaded none.
    pub fn expects_tests(&self) -> bool {
        self.role == Role::Test
    }

    /// The repository whose commit only the logs tell.
    pub fn checked_out_repo(&self) -> Option<&str> {
        self.repo.as_ref().filter(|_| self.is_commit_in_log).map(RepoName::as_str)
    }

    /// The variant of the lane for the job's own outcome. Each component and OS has its own.
    pub fn job_variant(&self) -> String {
        let mut parts = Vec::new();
        if !format!("{} ", self.variant).starts_with(&format!("{} ", self.component)) {
            parts.push(self.component.as_str());
        }
        parts.push(&self.variant);
        if self.os != Os::Linux && !self.variant.contains(self.os.as_str()) {
            parts.push(self.os.as_str());
        }
        parts.join(" ")
    }

    /// Whether a list of the machine's chips would tell more.
    pub fn is_vague(&self) -> bool {
        self.target.is_family() || self.target == Target::unknown()
    }
}

/// Places the jobs of one pipeline.
#[derive(Clone, Copy)]
pub struct Placer<'a> {
    pub source: &'a Source,
    pub targets: &'a Targets,
    pub pipeline: &'a Pipeline,
}

impl Placer<'_> {
    /// Whether the settings let the job's results in.
    pub fn admits(&self, placement: &Placement) -> bool {
        placement.purpose != Purpose::Ignored
            && (placement.is_by_rule || !self.source.has_only_rules())
    }

    pub fn is_on_gpu(&self, job: &Job) -> bool {
        let labels = job.labels.join(" ");
        let runner = job.runner.as_deref().unwrap_or_default();
        // A build job's name has a target too, so a name counts only beside a word for tests.
        let name = if speaks_of_tests(own_job_name(&job.name)) { job.name.as_str() } else { "" };
        jobs::has_gpu(&labels) || self.targets.narrowest([&labels, runner, name]).is_some()
    }

    /// That of a job which has not been read.
    pub fn state_of(&self, job: &Job) -> JobState {
        let placement = self.place(Some(job), "");
        let is_admitted = self.admits(&placement);
        if placement.purpose == Purpose::Ignored {
            JobState::Ignored
        } else if job.has_run() && is_admitted && placement.expects_tests() {
            JobState::Wanted
        } else if job.has_run() && !is_admitted && self.is_on_gpu(job) && !placement.role.is_gate()
        {
            JobState::Unplaced
        } else {
            JobState::Other
        }
    }

    /// What a job is for, where no rule says so.
    fn usual_role(&self, job: &Job, is_by_rule: bool) -> Role {
        let is_named_so = speaks_of_tests(own_job_name(&job.name));
        let has_results = self.pipeline.provider == ProviderName::Jenkins && job.has_test_step;
        let runs_tests = is_by_rule
            || has_results
            || (self.is_on_gpu(job) && (is_named_so || job.has_test_step))
            || (self.source.target.is_some() && is_named_so);
        if runs_tests { Role::Test } else { jobs::role(&job.name) }
    }

    /// What the settings look for in the job's log.
    pub fn log_questions(&self, config: &Config, job: &Job) -> LogQuestions {
        let rules = Matched::find(&self.source.rules, self.pipeline, Some(job));
        let facts = rules.fact_patterns().into_iter();
        let search = || EndSearch {
            patterns: config.key_lines.clone(),
            failed_step_began: job.failed_step_began(),
        };
        let stop = match job.conclusion.as_deref() {
            Some("timed_out") => Some(Stop::OutOfTime),
            Some("cancelled") => Some(Stop::Cancelled),
            _ => None,
        };
        LogQuestions {
            end: job.has_failed().then(search),
            stop,
            parent: rules.parent_in_log(),
            facts: facts.map(|(name, pattern)| FactPattern { name, pattern }).collect(),
            runners: config.runners.clone(),
        }
    }

    /// A job's name, less its target, OS and shard.
    fn usual_component(&self, job: Option<&Job>) -> String {
        let component = match job {
            Some(step) if self.pipeline.provider == ProviderName::Buildkite => {
                jobs::component_of_step(step, self.targets)
            }
            Some(job) => jobs::component(cut(&job.name, MAX_NAME_BYTES), self.targets),
            None => String::new(),
        };
        let component = if component.is_empty() { self.pipeline.workflow() } else { &component };
        cut(component, MAX_NAME_BYTES).to_owned()
    }

    /// What the jobs that may have uploaded an artifact agree on. `None` if that is too little.
    pub fn place_shared(&self, uploaders: &[&Job], artifact: &str) -> Option<Placement> {
        let without_job = self.place(None, artifact);
        let mut placements = uploaders.iter().map(|job| self.place(Some(job), artifact));
        let Some(first) = placements.next() else { return Some(without_job) };
        placements.try_fold(first, |mut agreed, other| {
            if agreed.target != other.target {
                agreed.target = without_job.target.clone();
            }
            if agreed.variant != other.variant {
                agreed.variant.clone_from(&without_job.variant);
            }
            agreed.rocm_version.take_if(|version| Some(&*version) != other.rocm_version.as_ref());
            agreed.is_same_history(&other).then_some(agreed)
        })
    }

    pub fn place(&self, job: Option<&Job>, artifact: &str) -> Placement {
        let Self { source, pipeline, .. } = *self;
        let rules = Matched::find(&source.rules, pipeline, job);
        let name = job.map_or("", |job| job.name.as_str());
        let labels = job.map(|job| job.labels.join(" ")).unwrap_or_default();
        // Otherwise the title is a commit's or a pull request's, which may speak of any GPU.
        let is_own_title = pipeline.provider == ProviderName::GitHub
            && pipeline.event != "push"
            && !pipeline.is_for_pull()
            && !pipeline.is_checks;
        let title = if is_own_title { pipeline.title.as_str() } else { "" };
        let named =
            |field| rules.text(field).and_then(|text| check_name(cut(&text, MAX_NAME_BYTES)).ok());

        let component = named(|rule| &rule.component).unwrap_or_else(|| self.usual_component(job));
        // Two workflows on one target run different tests, and would each look like the other's gaps.
        let usual_variant = || {
            // One pipeline of Buildkite has all of a project's suites, each as a step.
            if pipeline.provider == ProviderName::Buildkite {
                return format!("{component} {}", pipeline.workflow());
            }
            let words = jobs::variant_words(&format!("{name} {labels}"));
            format!("{} {}", pipeline.workflow(), words.join(" ")).trim().to_owned()
        };
        let is_evidence =
            rules.setting(|rule| rule.evidence_only).unwrap_or(jobs::reruns_skipped_tests(name));
        let purpose = if rules.ignores() {
            Purpose::Ignored
        } else if is_evidence {
            Purpose::Evidence
        } else {
            Purpose::Health
        };
        let usual_role = || job.map_or(Role::Test, |job| self.usual_role(job, rules.places()));
        let role = rules.setting(|rule| rule.role).unwrap_or_else(usual_role);
        let variant = named(|rule| &rule.variant).unwrap_or_else(usual_variant);
        let shard = (rules.text(|rule| &rule.shard).and_then(|text| text.parse().ok()))
            .or_else(|| Some(job?.shard?.number))
            .or_else(|| jobs::shard_number(name));
        let is_muted = jobs::is_muted(name) || job.is_some_and(|job| job.is_soft_failure);
        let by_rule = rules.text(|rule| &rule.target);
        let gpus = job.map_or(&[][..], |job| &job.gpus);
        let target = self.target(by_rule.as_deref(), job, [&labels, name, artifact], title, gpus);
        let asked = match self.target(by_rule.as_deref(), job, [&labels, name, ""], title, &[]) {
            unnamed if unnamed == Target::unknown() && role != Role::Test => Target::any(),
            named => named,
        };
        Placement {
            project: named(|rule| &rule.project).unwrap_or_else(|| source.project().to_owned()),
            repo: rules.text(|rule| &rule.repo).and_then(|text| text.parse().ok()),
            branch: named(|rule| &rule.branch),
            pull: rules.text(|rule| &rule.pull).and_then(|text| text.parse().ok()),
            commit: named(|rule| &rule.commit),
            is_commit_in_log: rules.setting(|rule| rule.commit_from_log).unwrap_or(false),
            target,
            asked,
            component,
            shard,
            os: named(|rule| &rule.os)
                .and_then(|name| Os::named(&name))
                .unwrap_or_else(|| jobs::os(&format!("{name} {labels}"))),
            role,
            variant,
            purpose,
            rocm_version: named(|rule| &rule.rocm_version)
                .or_else(|| [name, artifact, title].into_iter().find_map(jobs::rocm_version)),
            time_limit_minutes: rules.setting(|rule| Some(rule.time_limit_minutes?.get().into())),
            muted: rules.setting(|rule| rule.muted).unwrap_or(is_muted),
            is_by_rule: rules.places(),
            log: rules.setting(|rule| rule.log).unwrap_or_default(),
            reports_url: rules.url(|rule| &rule.reports_url),
            log_url: rules.url(|rule| &rule.log_url),
        }
    }

    /// `names` are the job's labels, its name and its artifact's name, in the order of their weight.
    fn target(
        &self,
        by_rule: Option<&str>,
        job: Option<&Job>,
        names: [&str; 3],
        title: &str,
        gpus: &[String],
    ) -> Target {
        let targets = self.targets;
        let by_rule =
            by_rule.and_then(|text| targets.parse(text).ok().or_else(|| targets.narrowest([text])));
        let runner = job.and_then(|job| job.runner.as_deref()).unwrap_or_default();
        let [labels, name, artifact] = names;
        let plain_name = match self.pipeline.provider {
            ProviderName::Buildkite => jobs::without_nvidia_chips(name),
            _ => name.to_owned(),
        };
        let own = || [labels, &plain_name, artifact, runner].into_iter();
        // Tests are named `_cuda` on ROCm too, and a check's name is often that of its tests.
        let is_cuda = || {
            !self.pipeline.is_checks
                && self.pipeline.provider != ProviderName::Jenkins
                && targets.narrowest(own()).is_none()
                && jobs::is_cuda(&[labels, name, artifact, runner].join(" "))
        };
        let named = match by_rule {
            Some(target) if !target.is_family() => return target,
            Some(family) => targets.narrowest([family.as_str()].into_iter().chain(own())),
            None if is_cuda() => return Target::cuda(),
            None => targets.narrowest(own().chain([title, &self.pipeline.workflow_name])),
        };
        // A machine can have a second GPU, such as the one in its processor.
        let listed = gpus.iter().filter_map(|gpu| targets.parse(gpu).ok());
        let fitting: Vec<Target> = listed
            .filter(|chip| named.as_ref().is_none_or(|family| targets.includes(family, chip)))
            .collect();
        match fitting.as_slice() {
            [chip] => chip.clone(),
            _ => named
                .or_else(|| targets.parse(self.source.target.as_deref()?).ok())
                .unwrap_or_else(Target::unknown),
        }
    }
}

//! The product's words, as types. This module uses no other.

mod access;
mod bump;
mod ci;
mod count;
mod environment;
mod finding;
mod github;
mod ids;
mod job_failure;
mod job_place;
mod lane;
mod outcome;
mod parity;
mod pull;
mod quota;
mod results;
mod runner;
mod skip;
mod story;
mod target;
mod task;
mod test_name;
pub mod text;
mod ticket;
mod took;
mod trace;
mod week;

pub use access::{Identity, Permission};
pub use bump::{Bump, BumpCommit, BumpContents};
pub use ci::{
    Job, JobState, Pipeline, ProviderName, ReportedAs, Shard, Step, StoredJob, StoredPipeline,
    sortable_key, speaks_of_tests, workflow_stem,
};
pub use count::{ShowCount, jobs_and_tests};
pub use environment::Environment;
pub use finding::{Finding, Judgement, Remedy};
pub use github::{Commit, PortRef, Pull, PullRef, PullState, RepoName, Repository};
pub use ids::{
    ArtifactId, BumpId, CauseId, EditId, FileId, IssueId, JobId, LaneId, PipelineId, ProjectId,
    PullId, RepositoryId, RunId, SetId, SkipId, TestId,
};
pub use job_failure::{FailureKind, JobFailure, LineShape, LogEnd, TestProgress};
pub use job_place::{JobCounts, JobResult, Os, Role};
pub use lane::{FailureState, Lane, NewRun, Purpose};
pub use outcome::{Counts, Outcome};
pub use parity::{Annotation, Annotations, Comparison};
pub use pull::{PullBrief, PullLink, StateLabels, pull_path};
pub use quota::{Quota, Reserve};
pub use results::{Cause, FileResults, Launch, QuietSizes, Report, Results, TestResult};
pub use runner::{Pattern, ScriptRunner};
pub use skip::{
    Excerpt, Functions, LineEdit, Predicates, Reading, Scope, Selector, SkipEntry, SkipState,
};
pub use story::Story;
pub use target::Target;
pub use task::TaskClass;
pub use test_name::TestName;
pub use ticket::{KnownIssue, Mention, MentionOrigin, TicketState};
pub use took::{Timing, Took};
pub use trace::{KeptText, Trace};
pub use week::Week;

pub type Time = chrono::DateTime<chrono::Utc>;

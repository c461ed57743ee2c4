//! The list of jobs that were red when the week began, and are green at its end.

use super::{
    document::{Group, Item, plain, quoted},
    survey::Survey,
};
use crate::{
    app::Result,
    store::{
        Db,
        reviews::job_causes::{self, Recovered},
    },
    triage::decisions::Subject,
};

pub const KEY: &str = "recovered";

pub async fn group(db: &mut Db, survey: &Survey<'_>) -> Result<Group> {
    let recovered = job_causes::recovered_in(db, survey.project, survey.start, survey.end).await?;
    Ok(Group::new(KEY, "Jobs that recovered", None, recovered.iter().map(item).collect()))
}

fn item(jobs: &Recovered) -> Item {
    let component = quoted(jobs.component.as_deref().unwrap_or_default());
    Item {
        subject: Subject::Lane(jobs.lane).to_string(),
        project: jobs.project.clone(),
        title: format!("{component} on {}", jobs.target),
        detail: format!(
            "It passes again in {} {}. It had failed with {}.",
            jobs.project,
            plain(&jobs.branch),
            quoted(&jobs.title)
        ),
        url: format!("/jobs/{}", jobs.job),
        ..Item::default()
    }
}

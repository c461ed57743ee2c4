//! Jenkins drops a test's file, and PyTorch's reports name a class without its module. Such a class gets
//! the file under which the project has stored it, so that its tests have one history.

use anyhow::Result;

use crate::{
    model::Report,
    reports::jenkins_json::{self, is_class_alone},
    store::{
        Db,
        results::{class_files, lanes},
    },
};

/// Must be called in the transaction that stores the report.
pub async fn fill_in(db: &mut Db, project: &str, report: &mut Report) -> Result<()> {
    if report.format != jenkins_json::NAME {
        return Ok(());
    }
    let project = lanes::lock_project(db, project).await?;
    let alone =
        Vec::from_iter(report.results.files.iter().filter(|(file, _)| is_class_alone(file)));
    if alone.is_empty() {
        return Ok(());
    }
    let classes = Vec::from_iter(alone.iter().map(|(class, _)| class.as_str()));
    let names = alone
        .iter()
        .flat_map(|(class, tests)| tests.keys().map(move |name| format!("{class}::{name}")));
    let names = Vec::from_iter(names);
    let mut homes = class_files::homes(db, project, &classes, &names).await?;
    homes.sort_by(|a, b| (&a.class, b.names).cmp(&(&b.class, a.names)));
    for of_class in homes.chunk_by(|a, b| a.class == b.class) {
        // Two files that fit equally well leave it open.
        if let [best, others @ ..] = of_class
            && others.first().is_none_or(|next| next.names < best.names)
        {
            report.results.move_class(&best.class, &best.file);
        }
    }
    Ok(())
}

use anyhow::{Context, Result};
use serde_json::json;

use super::{
    database::with_store,
    output::{self, Output},
};
use crate::{
    config::{Config, check_name, local_user},
    model::{Identity, Permission},
    store::{events, operations::credentials},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token, and print it this once
    Create {
        /// What its changes are recorded under, such as jenkins
        #[arg(value_parser = check_name)]
        name: String,
        /// What it may do
        #[arg(long, value_enum, default_value = "read")]
        scope: Permission,
    },
    /// List the tokens
    List,
    /// End a token at once
    Revoke {
        /// As `tokens list` shows it
        id: i32,
    },
}

pub async fn run(command: Command, config: &Config, output: Output) -> Result<()> {
    with_store(config, async |store| {
        let mut db = store.begin().await?;
        match command {
            Command::Create { name, scope } => {
                let (id, token) = credentials::issue(
                    &mut db,
                    &Identity { name: name.clone(), permission: scope },
                    None,
                )
                .await?;
                events::record_one(
                    &mut db,
                    &local_user(),
                    &format!("token {id}"),
                    "created",
                    &name,
                )
                .await?;
                db.commit().await?;
                output.print(&json!({"id": id, "token": token}), |_| token.clone())
            }
            Command::List => output.print(&credentials::tokens(&mut db).await?, |tokens| {
                let rows = tokens.iter().map(|token| {
                    [
                        token.id.to_string(),
                        token.name.clone(),
                        format!("{:?}", token.scope).to_lowercase(),
                        token.created_at.date_naive().to_string(),
                        token.revoked_at.map(|at| at.date_naive().to_string()).unwrap_or_default(),
                    ]
                });
                output::table(["ID", "NAME", "SCOPE", "CREATED", "REVOKED"], rows, "No tokens.")
            }),
            Command::Revoke { id } => {
                let name = credentials::revoke(&mut db, id).await?.with_context(|| {
                    format!("there is no token {id}; `gfxtriage tokens list` shows the ids")
                })?;
                events::record_one(
                    &mut db,
                    &local_user(),
                    &format!("token {id}"),
                    "revoked",
                    &name,
                )
                .await?;
                db.commit().await?;
                output.print(&json!({"id": id, "name": name}), |_| {
                    format!("Revoked token {id}: {name}")
                })
            }
        }
    })
    .await
}

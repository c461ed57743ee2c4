//! `gfxtriage tokens`.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::{
    database::with_app,
    output::{self, Output},
};
use crate::{
    app::operations::tokens::{self, Issued, Token},
    config::{Config, check_name, local_user},
    model::{Identity, Permission},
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

pub async fn run(command: Command, config: &Arc<Config>, output: Output) -> Result<()> {
    with_app(config, async |app| match command {
        Command::Create { name, scope } => {
            let holder = Identity { name, permission: scope };
            let Issued { id, secret } = tokens::create(app, &local_user(), &holder).await?;
            output.print(&json!({"id": id, "token": secret}), |_| secret.clone())
        }
        Command::List => output.print(&tokens::list(app).await?, |all| table(all)),
        Command::Revoke { id } => {
            let name = tokens::revoke(app, &local_user(), id).await?;
            output
                .print(&json!({"id": id, "name": name}), |_| format!("Revoked token {id}: {name}"))
        }
    })
    .await
}

fn table(tokens: &[Token]) -> String {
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
}

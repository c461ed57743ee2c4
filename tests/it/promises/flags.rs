//! Commands and their flags, as `--help` lists them.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::support::Sandbox;

async fn help(command: &str) -> String {
    Sandbox::without_database().ok(&format!("{command} --help")).await.stdout
}

fn flags_in(help: &str) -> BTreeSet<String> {
    // Only where a flag is defined: descriptions and examples mention flags too.
    let definition = Regex::new(r"(?m)^  (?:-\w, |    )(--[\w-]+)").unwrap();
    definition.captures_iter(help).map(|found| found[1].to_owned()).collect()
}

fn subcommands_in(help: &str) -> Vec<String> {
    let list = help.split("\n\n").find(|part| part.starts_with("Commands:")).unwrap_or_default();
    let entry = Regex::new(r"(?m)^  ([\w-]+)").unwrap();
    let names = entry.captures_iter(list).map(|found| found[1].to_owned());
    names.filter(|name| name != "help").collect()
}

pub async fn of_command(command: &str) -> BTreeSet<String> {
    flags_in(&help(command).await)
}

/// The program itself has the empty name.
pub async fn of_every_command() -> BTreeMap<String, BTreeSet<String>> {
    let mut flags = BTreeMap::new();
    let mut pending = vec![String::new()];
    while let Some(command) = pending.pop() {
        let help = help(&command).await;
        for name in subcommands_in(&help) {
            pending.push(format!("{command} {name}").trim_start().to_owned());
        }
        flags.insert(command, flags_in(&help));
    }
    flags
}

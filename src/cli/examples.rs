//! The examples at the end of each `--help`.

use clap::Command;

/// Each is shown for the command that it runs, and for that command's group.
const EXAMPLES: &[&str] = &[
    "demo",
    "demo --listen 127.0.0.1:9000",
    "serve --preset therock",
    "serve --repo ROCm/rocm-jax --listen 127.0.0.1:9000",
    "worker --preset pytorch --preset jax",
    "sync --repo ROCm/rocm-jax --since 2026-01-01",
    "import reports.zip --project jax --target mi300",
    "import test-reports --project pytorch --target gfx950 --branch release/2.14 --at 2026-01-31",
    "failures --project jax --target gfx942",
    "jobs --project rocm --target gfx942",
    "slow --project jax --target gfx942",
    "pipeline --project rocm --repo ROCm/rockrel",
    "pipeline --project rocm --format md",
    "diff --project jax --target gfx942 --json",
    "pr 'ROCm/jax#790'",
    "parity --project pytorch --target gfx942",
    "parity --project pytorch --target gfx942 --format csv",
    "review --project jax",
    "review --week 2025-W50 --format html",
    "annotations import reasons.tsv --project pytorch --dry-run",
    "annotations export --project pytorch",
    "runs list --project jax",
    "runs delete 17",
    "skips scan .",
    "skips scan . --deny malformed,unread --format github",
    "skips import ci/pytest_skips.ini --project jax",
    "skips list --project jax",
    "inspect report reports.zip",
    "inspect log job.log",
    "inspect target linux-mi325-1gpu-ossci-rocm",
    "inspect tickets 'Skip it until ROCM-25581 is fixed'",
    "inspect ports --repo ROCm/jax 'Backport of #788'",
    "inspect cause 'Memory access fault by GPU node-2 on address 0x7f3a'",
    "rules apply --preset jax --dry-run",
    "rules preset therock",
    "tokens create jenkins --scope upload",
    "tokens list",
    "tokens revoke 1",
    "backup all.zip",
    "restore all.zip",
    "prune --dry-run",
    "doctor --preset therock",
    "completions bash",
];

const FIRST_STEPS: &str = "Examples:
  gfxtriage demo
  GITHUB_TOKEN=… gfxtriage serve --preset therock
  gfxtriage import reports.zip --project jax --target mi300

`gfxtriage COMMAND --help` has more.";

pub fn add_to(root: Command) -> Command {
    root.after_help(FIRST_STEPS).mut_subcommands(|command| with_examples(command, ""))
}

fn with_examples(command: Command, group: &str) -> Command {
    let start = format!("{group}{} ", command.get_name());
    let own = EXAMPLES.iter().filter(|example| format!("{example} ").starts_with(&start));
    let lines: String = own.map(|example| format!("\n  gfxtriage {example}")).collect();
    command
        .after_help(format!("Examples:{lines}"))
        .mut_subcommands(|command| with_examples(command, &start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::command;

    fn assert_is_understood(line: &str) {
        let words = shlex::split(line).unwrap();
        let words = words.into_iter().take_while(|word| !["|", ">"].contains(&word.as_str()));
        if let Err(error) = command().try_get_matches_from(words) {
            panic!("{line}: {error}");
        }
    }

    #[test]
    fn every_command_has_an_example_and_each_is_understood() {
        EXAMPLES.iter().for_each(|example| assert_is_understood(&format!("gfxtriage {example}")));
        let mut pending = vec![command()];
        while let Some(one) = pending.pop() {
            let help = one.get_after_help().unwrap().to_string();
            assert!(help.contains("gfxtriage ") || one.is_hide_set(), "{}", one.get_name());
            pending.extend(one.get_subcommands().cloned());
        }
    }

    #[test]
    fn the_commands_in_the_manual_are_understood() {
        let docs = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
        let pages =
            docs.filter(|path| path.extension() == Some("md".as_ref())).chain(["README.md".into()]);
        let text: String = pages.map(|path| std::fs::read_to_string(path).unwrap()).collect();
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let lines: Vec<&str> =
            blocks.flat_map(str::lines).filter(|line| line.starts_with("gfxtriage ")).collect();
        assert!(lines.len() > 10);
        lines.into_iter().for_each(assert_is_understood);
    }
}

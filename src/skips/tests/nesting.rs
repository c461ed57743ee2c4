//! Files that are nested or chained without end.

use super::*;

fn problem(path: &str, text: &str) -> String {
    let mut lists =
        scan(&tree(&[(path, text)]), &Targets::default(), &Predicates::default(), |_| true).lists;
    lists.pop().unwrap().entries.unwrap_err()
}

#[test]
fn what_would_abort_a_parser_is_refused_before_it() {
    let command = "pytest --deselect t.py::a";
    let stairs = |step: &dyn Fn(usize) -> String| String::from_iter((0..600).map(step));
    for yaml in [
        "- ".repeat(300),
        "? ".repeat(300),
        "- ? : ".repeat(150),
        stairs(&|depth| format!("{}a:\n", " ".repeat(depth))),
    ] {
        let problem = problem(".github/workflows/a.yml", &format!("jobs:\n{yaml}{command}"));
        assert_eq!(problem, "line 1: it is nested too deeply");
    }
    for python in [
        stairs(&|depth| format!("{}if 'a':\n", " ".repeat(depth))),
        stairs(&|depth| format!("{}if 'a':\n", " \\\n".repeat(depth))),
    ] {
        let problem = problem("test_a.py", &format!("{python}pytest.skip('rocm')"));
        assert_eq!(problem, "line 1: it is nested too deeply");
    }
    let branches = "if (IsRocm()) { GTEST_SKIP(); } else ".repeat(600);
    assert!(
        problem("a_test.cc", &format!("TEST(A, B) {{\n{branches}{{}}\n}}")).ends_with("too deeply")
    );
}

#[test]
fn the_first_command_of_a_long_chain_is_still_under_its_if() {
    let commands =
        Vec::from_iter((0..200).map(|number| format!("pytest --deselect t.py::t{number}x")));
    let script = format!("if [ $GPU = gfx942 ]; then\n{}\nfi\n", commands.join(" &&\n"));
    let found = entries(&[("run.sh", &script)]);
    assert_eq!(found.len(), 200);
    assert!(found.iter().all(|entry| entry.scope.describe_targets() == "gfx942"));
}

/// The fuzzer found this one, which was slow out of all proportion.
#[test]
fn thousands_of_skips_under_unclosed_conditions_are_refused() {
    let [conditions, skips] = ["#if ROCM\n", "GTEST_SKIP()\n"].map(|line| line.repeat(3000));
    let problem = problem("a_test.cc", &format!("TEST(A,B){{\n{conditions}{skips}#endif\n"));
    assert_eq!(problem, "line 5002: it has more than the limit of 2000 GTEST_SKIPs");
}

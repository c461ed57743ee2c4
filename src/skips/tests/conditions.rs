//! What a condition comes to, once its names are followed through the repository.

use std::collections::BTreeMap;

use super::{covered, describe, entries, tree};
use crate::{model::Predicates, recognize::Targets, skips::scan};

const MACHINE: &str = r#"
import torch

def chip():
    return torch.cuda.get_device_properties(0).gcnArchName

def built_for_amd():
    return torch.version.hip is not None

def has_big_matrix_cores():
    return built_for_amd() and any(name in chip() for name in ["gfx942", "gfx950"])

def has_odd_float8():
    if not built_for_amd():
        return False
    return "gfx94" in chip()

IS_CONSUMER_CARD = built_for_amd() and chip().startswith("gfx11")
"#;

const MARKS: &str = r#"
import pytest
import unittest
from .machine import built_for_amd, chip, has_odd_float8

not_with_odd_float8 = pytest.mark.skipif(has_odd_float8(), reason="wrong rounding")

def leave_out(arch=None):
    applies = built_for_amd() and (arch is None or chip() in arch)
    return unittest.skipIf(applies, "left out")

def require_even_float8():
    if has_odd_float8():
        pytest.skip("no such type")
"#;

const IMPORTS: &str = "import pytest, torch; from kit import machine; from kit.marks import *\n";

fn read(code: &str) -> Vec<String> {
    let text = format!("{IMPORTS}{code}\n");
    let files = [
        ("tests/test_x.py", text.as_str()),
        ("kit/__init__.py", ""),
        ("kit/machine.py", MACHINE),
        ("kit/marks.py", MARKS),
    ];
    entries(&files).iter().map(describe).collect()
}

#[test]
fn names_are_followed_to_their_definitions() {
    for (condition, expected) in [
        ("machine.built_for_amd()", "why"),
        ("machine.has_big_matrix_cores()", "gfx942, gfx950 | why"),
        ("machine.has_odd_float8()", "gfx94X | why"),
        ("machine.has_big_matrix_cores() and not machine.has_odd_float8()", "gfx950 | why"),
        ("machine.IS_CONSUMER_CARD and machine.chip() == 'gfx1100'", "gfx1100 | why"),
    ] {
        let code = format!("@pytest.mark.skipif({condition}, reason='why')\ndef test_a(): pass");
        assert_eq!(read(&code), [format!("2 decorator test_a | {expected}")], "{condition}");
    }
}

#[test]
fn a_mark_may_be_an_alias_or_come_from_a_function() {
    let on_test = |decorator: &str| read(&format!("{decorator}\ndef test_a(): pass"));
    assert_eq!(on_test("@not_with_odd_float8"), ["2 decorator test_a | gfx94X | wrong rounding"]);
    assert_eq!(on_test("@leave_out()"), ["2 decorator test_a | left out"]);
    assert_eq!(on_test("@leave_out(arch=['gfx950'])"), ["2 decorator test_a | gfx950 | left out"]);
}

#[test]
fn a_skip_may_stand_anywhere_that_pytest_looks() {
    let places = [
        "pytestmark = [not_with_odd_float8]\ndef test_a(): pass",
        "@pytest.mark.parametrize('n', [1, pytest.param(2, marks=not_with_odd_float8)])\ndef test_a(n): pass",
        "@pytest.mark.xfail(machine.built_for_amd(), reason='why')\ndef test_a(): pass",
        "@pytest.fixture\ndef cache():\n  if machine.built_for_amd(): pytest.skip('why')\ndef test_a(cache): pass",
        "def test_a():\n  amd = machine.built_for_amd()\n  if amd: pytest.skip('why')",
    ];
    assert_eq!(
        places.map(read).concat(),
        [
            "2 decorator test_x.py | gfx94X | wrong rounding",
            "2 decorator test_a | gfx94X | if the case is 2 | wrong rounding",
            "2 xfail test_a | why",
            "4 skip-call cache | if the test gets to cache | why",
            "4 skip-call test_a | why",
        ]
    );
}

#[test]
fn a_skip_in_a_helper_covers_the_tests_that_call_it() {
    let tests =
        "from kit.marks import *\ndef test_a():\n  require_even_float8()\ndef test_b(): pass\n";
    let files = [("kit/marks.py", MARKS), ("kit/machine.py", MACHINE), ("tests/test_x.py", tests)];
    let [skip] = &entries(&files)[..] else { panic!("one skip") };
    assert_eq!(skip.scope.describe_targets(), "gfx94X");
    let ids = ["tests/test_x.py::test_a", "tests/test_x.py::test_b"];
    assert_eq!(covered(skip, "kit/marks.py", &ids), &ids[..1]);
}

#[test]
fn what_a_test_merely_needs_is_no_skip() {
    for condition in [
        "not machine.built_for_amd()",
        "not torch.cuda.is_available()",
        "torch.cuda.device_count() < 2",
    ] {
        let code = format!(
            "@pytest.mark.skipif({condition}, reason='needs a CUDA or ROCm GPU')\ndef test_a(): pass"
        );
        assert_eq!(read(&code), [""; 0], "{condition}");
    }
}

#[test]
fn a_name_that_cannot_be_followed_is_unsettled_until_the_settings_define_it() {
    let code = "import pytest, vendor\n@pytest.mark.skipif(vendor.is_amd_flagship(), reason='why')\ndef test_a(): pass\n";
    let scope = |predicates: Predicates| {
        let mut lists =
            scan(&tree(&[("test_x.py", code)]), &Targets::default(), &predicates, |_| true).lists;
        let scope = lists.remove(0).entries.unwrap().remove(0).scope;
        (scope.describe_targets(), scope.unsettled.len())
    };
    assert_eq!(scope(Predicates::default()), ("all".to_owned(), 1));
    let defined = BTreeMap::from([("is_amd_flagship".to_owned(), vec!["gfx950".into()])]);
    assert_eq!(scope(Predicates(defined)), ("gfx950".to_owned(), 0));
}

#[test]
fn names_that_lead_in_a_circle_end() {
    let code = "def a(): return b()\ndef b(): return a()\n\
        @pytest.mark.skipif(a() and machine.built_for_amd(), reason='why')\n\
        def test_a(): pass";
    assert_eq!(read(code).len(), 1);
}

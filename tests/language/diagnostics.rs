//! rustc's errors in a region point at the user's tokens and appear once, and the expansion adds no warning.

#[test]
#[ignore = "trybuild builds isl again, in a target folder of its own"]
fn errors_are_the_users_own() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/language/ui/mistakes.rs");
    cases.pass("tests/language/ui/quiet.rs");
}

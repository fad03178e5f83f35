#[test]
fn a_broken_spec_fails_the_build_at_its_line() {
    trybuild::TestCases::new().compile_fail("tests/broken/*.rs");
}

const _: &str = higpertext_macros::definitions!("profiles", "spec/profiles/team.toml" = "capabilities = [\n'git.diff',\n'git.dif',\n]");

fn main() {}

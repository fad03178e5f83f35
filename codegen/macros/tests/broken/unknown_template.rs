const _: &str = higpertext_macros::definitions!("adapters", "spec/adapters/new.toml" = "id = 'new'\nname = 'New'\nnext_step = ''\n[[output]]\neach = 'folder'\npath = 'RULES.md'\nformat = 'block'\ntemplate = 'shared/instruction.md'");

fn main() {}

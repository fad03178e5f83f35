higpertext_macros::tools!("demo", "spec/tools/demo.toml" = "[[tool]]\nid = 'Demo'\ndescription = 'Greet.'\neffect = 'read'\nidempotant = true\nparams.file = { type = 'path', description = 'A file.' }\noutput.size = 'int'");

fn main() {}

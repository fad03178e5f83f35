struct Handlers;

higpertext_macros::tools!("demo", "spec/tools/demo.toml" = "\n[[tool]]\nid = 'demo.greet'\ndescription = 'Greet.'\neffect = 'read'\nexample = [{ title = 'Greet', shows = [] }]");

fn main() {}

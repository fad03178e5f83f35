//! How `htx` is linked. It stands here, and not in `.cargo/config.toml`, so that `cargo install` gets it too.

fn main() {
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    // The limits on nesting assume the 8 MB of stack that other systems give a program.
    let arguments: &[&str] = match (target("OS").as_str(), target("ENV").as_str()) {
        ("windows", "msvc") => &["/STACK:8388608"],
        ("windows", _) => &["-Wl,--stack,8388608"],
        _ => &[],
    };
    arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    println!("cargo::rerun-if-changed=build.rs");
}

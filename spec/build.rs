fn main() {
    // `include_dir!` does not tell Cargo what it read.
    for folder in ["adapters", "playbooks", "profiles", "rules", "tools"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}

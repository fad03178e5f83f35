//! Any bytes give a pickle whose ids all name nodes, or an error.

#![no_main]

#[path = "../../runtime/tensors/src/pickle.rs"]
mod pickle;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(pickle) = pickle::Pickle::read(bytes) else { return };
    pickle.kind(pickle.root);
    for (id, node) in pickle.nodes.iter().enumerate() {
        let _ = (pickle.call(id), pickle.count(id));
        let inner = if let pickle::Kind::Persistent(inner) = node.kind { Some(inner) } else { None };
        let pairs = node.pairs.iter().flat_map(|(key, value)| [*key, *value]);
        assert!(pairs.chain(node.items.clone()).chain(node.state).chain(inner).all(|id| id < pickle.nodes.len()));
    }
});

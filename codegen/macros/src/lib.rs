//! The doorway to `higpertext-codegen`. Cargo rebuilds this crate, and so its users, when a definition changes.

use proc_macro::TokenStream;

/// `tools!("FAMILY")`: the inputs, outputs and handler traits of `spec/tools/FAMILY.toml`, and `tools()`, which needs
/// the `Handlers` type in scope to implement every trait.
#[proc_macro]
pub fn tools(input: TokenStream) -> TokenStream {
    htx_codegen::tools(input.into()).into()
}

/// `catalog!()`: the tools of every family, each from the crate `htx_FAMILY`.
#[proc_macro]
pub fn catalog(input: TokenStream) -> TokenStream {
    htx_codegen::catalog(input.into()).into()
}

/// `definitions!("profiles")`, `"adapters"` and so on: those definitions, checked, as a JSON string.
#[proc_macro]
pub fn definitions(input: TokenStream) -> TokenStream {
    htx_codegen::definitions(input.into()).into()
}

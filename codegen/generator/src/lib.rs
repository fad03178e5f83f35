//! Turns the definitions in `spec/` into Rust. A mistake in them is a compile error that names its TOML line.

mod family;
pub mod reference;

use htx_spec::builtin::{self, Files};
use htx_spec::{Mistakes, choices_hint};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Token};

/// `"NAME", "spec/…/FILE.toml" = "TEXT", …`. The pairs are laid over the real files, which is how the tests break them.
struct Request {
    name: String,
    span: Span,
    files: Files,
}

impl Parse for Request {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name = if input.is_empty() { LitStr::new("", Span::call_site()) } else { input.parse()? };
        let mut files = builtin::files();
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let path: LitStr = input.parse()?;
            input.parse::<Token![=]>()?;
            files.insert(path.value(), input.parse::<LitStr>()?.value());
        }
        Ok(Self { name: name.value(), span: name.span(), files })
    }
}

struct Refusal(String);

impl From<Mistakes> for Refusal {
    fn from(mistakes: Mistakes) -> Self {
        Self(mistakes.to_string())
    }
}

fn expand(input: TokenStream, emit: impl FnOnce(&Request) -> Result<TokenStream, Refusal>) -> TokenStream {
    syn::parse2::<Request>(input)
        .and_then(|request| emit(&request).map_err(|Refusal(message)| syn::Error::new(request.span, message)))
        .unwrap_or_else(syn::Error::into_compile_error)
}

pub fn tools(input: TokenStream) -> TokenStream {
    expand(input, |Request { name, files, .. }| {
        let families = builtin::families(files)?;
        let unknown =
            || Refusal(format!("there is no spec/tools/{name}.toml. {}", choices_hint(name, families.keys())));
        Ok(family::emit(name, families.get(name).ok_or_else(unknown)?))
    })
}

pub fn catalog(input: TokenStream) -> TokenStream {
    expand(input, |request| {
        let crates = builtin::families(&request.files)?.into_keys().map(|name| format_ident!("htx_{name}"));
        Ok(quote!([#(::#crates::tools()),*].into_iter().flatten()))
    })
}

pub fn definitions(input: TokenStream) -> TokenStream {
    expand(input, |Request { name, files, .. }| {
        let templates: Vec<String> = htx_templates::TEMPLATES.iter().map(|(name, _)| (*name).to_owned()).collect();
        let text = match name.as_str() {
            "adapters" | "import-only" => {
                let mut adapters = builtin::adapters(files, &templates)?;
                adapters.retain(|adapter| adapter.import_only == (name == "import-only"));
                json(&adapters)
            }
            "profiles" => json(&builtin::profiles(files)?),
            "path-rules" => json(&builtin::path_rules(files)?),
            "programs" => json(&builtin::programs(files)?),
            "cmdlets" => json(&builtin::cmdlets(files)?),
            "command-rules" => json(&builtin::command_rules(files)?),
            "sandbox-rules" => json(&builtin::sandbox_rules(files)?),
            "task-machine" => json(&builtin::task_machine(files)?),
            "secret-rules" => json(&builtin::secret_rules(files)?),
            _ => return Err(Refusal(format!("there are no definitions named `{name}`"))),
        };
        Ok(quote!(#text))
    })
}

fn json(definition: &impl serde::Serialize) -> String {
    serde_json::to_string(definition).expect("definitions have string keys")
}

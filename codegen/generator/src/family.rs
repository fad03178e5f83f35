//! The Rust for one family of tools.

use heck::ToUpperCamelCase;
use htx_spec::tool::{Access, Family, FieldType, Fields, Kind, Param, ToolSpec};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

pub fn emit(name: &str, family: &Family) -> TokenStream {
    let records = family.records.iter().map(|(name, fields)| record(&format_ident!("{name}"), fields));
    let tools = family.tools.iter().map(|tool| types_of(name, tool));
    let entries = family.tools.iter().map(entry);
    quote! {
        #(#records)*
        #(#tools)*

        /// This family's tools, each joined to its handler.
        pub fn tools() -> Vec<::htx_core::Tool> {
            vec![#(#entries),*]
        }
    }
}

/// `common.grep-search` gives `GrepSearch`.
fn type_name(tool: &ToolSpec) -> Ident {
    format_ident!("{}", tool.id.rsplit('.').next().unwrap_or(&tool.id).to_upper_camel_case())
}

fn field_name(name: &str) -> Ident {
    syn::parse_str(name).unwrap_or_else(|_| Ident::new_raw(name, Span::call_site()))
}

fn types_of(family: &str, tool: &ToolSpec) -> TokenStream {
    let handler = type_name(tool);
    let (input, output) = (format_ident!("{handler}Input"), format_ident!("{handler}Output"));
    let choices = tool.params.iter().filter(|(_, param)| !param.choices.is_empty());
    let choices = choices.map(|(name, param)| choice_type(&own_type_name(&handler, name), &param.choices));
    let records = tool.params.iter().filter(|(_, param)| param.kind == Kind::Records);
    let records = records.map(|(name, param)| input_record(&own_type_name(&handler, name), param));
    let fields = tool.params.iter().map(|(name, param)| {
        let (field, kind, description) = (field_name(name), input_type(&handler, name, param), &param.description);
        quote!(#[doc = #description] pub #field: #kind)
    });
    let output_type = record(&output, &tool.output);
    let description = &tool.description;
    let missing = format!("spec/tools/{family}.toml:{}: the tool `{}` has no handler", tool.line, tool.id);
    let remedy = format!("write `impl {handler} for Handlers`");
    quote! {
        #(#choices)*
        #(#records)*

        pub struct #input { #(#fields),* }

        #output_type

        #[doc = #description]
        #[diagnostic::on_unimplemented(message = #missing, label = #remedy)]
        pub trait #handler {
            fn run(call: &::htx_core::Call<'_>, input: #input) -> ::htx_core::Result<::htx_core::Reply<#output>>;
        }
    }
}

fn entry(tool: &ToolSpec) -> TokenStream {
    let handler = type_name(tool);
    let input = format_ident!("{handler}Input");
    let (definition, schema) = (crate::json(tool), crate::json(&tool.input_schema()));
    let fields = tool.params.keys().map(|name| {
        let field = field_name(name);
        quote!(#field: _arguments.take(#name)?)
    });
    quote! {
        ::htx_core::Tool::builtin(
            #definition,
            #schema,
            |_arguments| Ok(#input { #(#fields),* }),
            <Handlers as #handler>::run,
        )
    }
}

fn own_type_name(handler: &Ident, param: &str) -> Ident {
    format_ident!("{handler}{}", param.to_upper_camel_case())
}

fn choice_type(name: &Ident, choices: &[String]) -> TokenStream {
    let variants: Vec<_> = choices.iter().map(|choice| format_ident!("{}", choice.to_upper_camel_case())).collect();
    quote! {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum #name { #(#variants),* }

        impl #name {
            pub fn as_str(self) -> &'static str {
                match self { #(Self::#variants => #choices),* }
            }
        }

        impl ::htx_core::Choice for #name {
            const ALL: &'static [(&'static str, Self)] = &[#((#choices, Self::#variants)),*];
        }
    }
}

fn input_record(name: &Ident, param: &Param) -> TokenStream {
    let (keys, fields): (Vec<_>, Vec<_>) = param.field_names().map(|(key, _)| (key, field_name(key))).unzip();
    let kinds = param.field_names().map(|(_, required)| if required { quote!(String) } else { quote!(Option<String>) });
    quote! {
        pub struct #name { #(pub #fields: #kinds),* }

        impl ::htx_core::Argument for #name {
            fn from_value(value: &::htx_core::serde_json::Value, call: &::htx_core::Call<'_>) -> ::htx_core::Result<Self> {
                Ok(Self { #(#fields: ::htx_core::Argument::from_value(&value[#keys], call)?),* })
            }
        }
    }
}

fn input_type(handler: &Ident, name: &str, param: &Param) -> TokenStream {
    let item = match (param.kind, param.access) {
        (_, Some(Access::Read)) => quote!(::htx_core::ReadPath),
        (_, Some(Access::Write)) => quote!(::htx_core::WritePath),
        (Kind::Entry, _) => quote!(::htx_core::Entry),
        (Kind::Boolean, _) => return quote!(bool),
        (Kind::Integer, _) if param.min.is_some_and(|min| min >= 0) => quote!(usize),
        (Kind::Integer, _) => quote!(i64),
        (kind, _) if param.choices.is_empty() && kind != Kind::Records => quote!(String),
        _ => {
            let choice = own_type_name(handler, name);
            quote!(#choice)
        }
    };
    if param.is_list() {
        quote!(Vec<#item>)
    } else if param.required || param.default.is_some() {
        item
    } else {
        quote!(Option<#item>)
    }
}

fn record(name: &Ident, fields: &Fields) -> TokenStream {
    let fields = fields.iter().map(|(name, text)| {
        let (field, FieldType { item, list, optional }) = (field_name(name), FieldType::parse(text));
        let item = match item {
            "string" => quote!(String),
            "integer" => quote!(i64),
            "boolean" => quote!(bool),
            "json" => quote!(::htx_core::serde_json::Value),
            record => {
                let record = format_ident!("{record}");
                quote!(#record)
            }
        };
        let kind = if list { quote!(Vec<#item>) } else { item };
        if optional {
            quote!(#[serde(skip_serializing_if = "Option::is_none")] pub #field: Option<#kind>)
        } else {
            quote!(pub #field: #kind)
        }
    });
    quote! {
        #[derive(Clone, Debug, Default, ::htx_core::serde::Serialize)]
        #[serde(crate = "::htx_core::serde")]
        pub struct #name { #(#fields),* }
    }
}

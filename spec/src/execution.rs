//! `execution.toml`, and what the sandbox shows of a machine, from `spec/rules/sandbox.toml`.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::commands::{has_word, program_name};
use crate::{Document, Mistakes};

const SHELLS: &str = "sh bash rbash zsh dash ash ksh mksh oksh csh tcsh fish nu xonsh elvish yash busybox toybox cmd \
                      command.com powershell powershell_ise pwsh wsl";

/// Its default is `config/execution.toml`, which allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Execution {
    /// Programs, by name or by path.
    pub allow: Vec<String>,
    pub network: bool,
    pub sandbox: Option<bool>,
    /// Variables that a program gets beyond the built-in ones.
    pub env: Vec<String>,
    /// Folders that a program may read, and folders that it may write, which no other tool may.
    pub read: Vec<String>,
    pub caches: Vec<String>,
}

pub fn is_shell(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).to_lowercase();
    has_word(SHELLS, &program_name(&name)) || [".bat", ".cmd", ".ps1"].iter().any(|ending| name.ends_with(ending))
}

impl Execution {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|execution: &mut Self, document| {
            for (key, items) in execution.lists() {
                for (index, item) in items.iter().enumerate() {
                    let problem = match key {
                        _ if item.trim().is_empty() => "an entry is empty.".to_owned(),
                        "allow" if is_shell(item) => {
                            format!("`{item}` is a shell, which would run anything. List the programs themselves.")
                        }
                        "allow" if item.contains(['*', '?']) || (item.contains(' ') && !item.contains(['/', '\\'])) => {
                            format!("`{item}` is not one program. Rules about arguments go in permissions.toml.")
                        }
                        "env" if item.contains('=') => format!("`env` lists names of variables, not `{item}`."),
                        "read" | "caches" if item.contains(['*', '?']) => {
                            format!("`{key}` lists folders, not patterns.")
                        }
                        _ => continue,
                    };
                    document.flag(&format!("{key}/{index}"), problem);
                }
            }
        })
    }

    fn lists(&self) -> [(&'static str, &[String]); 4] {
        [("allow", &self.allow), ("env", &self.env), ("read", &self.read), ("caches", &self.caches)]
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandbox != Some(false)
    }

    /// What this allows and `accepted` does not, in words for a person.
    pub fn widenings(&self, accepted: &Self) -> Vec<String> {
        let mut found = Vec::new();
        for ((key, now), (_, before)) in self.lists().into_iter().zip(accepted.lists()) {
            found.extend(now.iter().filter(|item| !before.contains(item)).map(|item| match key {
                "allow" => format!("lets agents run `{item}`"),
                "env" => format!("gives programs the variable `{item}`"),
                "read" => format!("lets programs read `{item}`"),
                _ => format!("lets programs write `{item}`"),
            }));
        }
        found.extend((self.network && !accepted.network).then(|| "lets programs use the network".to_owned()));
        let unconfined = "turns the sandbox off, so that programs can read and change all that you can";
        found.extend((!self.is_sandboxed() && accepted.is_sandboxed()).then(|| unconfined.to_owned()));
        found.iter().map(|reason| format!("execution.toml {reason}")).collect()
    }

    /// What either allows.
    pub fn with(&self, other: &Self) -> Self {
        let either = |own: &[String], others: &[String]| {
            own.iter().chain(others.iter().filter(|item| !own.contains(item))).cloned().collect()
        };
        Self {
            allow: either(&self.allow, &other.allow),
            network: self.network || other.network,
            sandbox: Some(self.is_sandboxed() && other.is_sandboxed()),
            env: either(&self.env, &other.env),
            read: either(&self.read, &other.read),
            caches: either(&self.caches, &other.caches),
        }
    }

    /// What both allow.
    pub fn within(&self, other: &Self) -> Self {
        let both =
            |own: &[String], others: &[String]| own.iter().filter(|item| others.contains(item)).cloned().collect();
        Self {
            allow: both(&self.allow, &other.allow),
            network: self.network && other.network,
            sandbox: Some(self.is_sandboxed() || other.is_sandboxed()),
            env: both(&self.env, &other.env),
            read: both(&self.read, &other.read),
            caches: both(&self.caches, &other.caches),
        }
    }
}

/// The fields are explained in the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SandboxRules {
    pub system: Vec<String>,
    pub hidden: Vec<String>,
    pub toolchains: Vec<String>,
    pub personal: Vec<String>,
    pub relocated: IndexMap<String, String>,
    pub installation: Vec<String>,
    pub scrubbed: Vec<String>,
    pub variables: Vec<String>,
    pub network_variables: Vec<String>,
    pub certificates: Vec<String>,
    pub set: IndexMap<String, String>,
}

impl SandboxRules {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|_: &mut Self, _| {})
    }
}

use std::sync::OnceLock;

use tree_sitter::Query;

type Grammar = fn() -> tree_sitter::Language;

pub struct Language {
    pub name: &'static str,
    /// Extensions, and the programs that a `#!` line may name.
    endings: &'static str,
    /// The grammar and its query. Markdown has its own parser.
    syntax: Option<(Grammar, &'static str)>,
    query: OnceLock<Query>,
}

macro_rules! language {
    ($name:literal, $endings:literal, $grammar:path, $query:literal) => {
        Language {
            name: $name,
            endings: $endings,
            syntax: Some((|| $grammar.into(), include_str!(concat!("../queries/", $query, ".scm")))),
            query: OnceLock::new(),
        }
    };
}

static LANGUAGES: [Language; 14] = [
    language!("Rust", "rs", tree_sitter_rust::LANGUAGE, "rust"),
    language!("Python", "py pyi python python3", tree_sitter_python::LANGUAGE, "python"),
    language!("JavaScript", "js jsx mjs cjs node", tree_sitter_javascript::LANGUAGE, "javascript"),
    language!("TypeScript", "ts mts cts", tree_sitter_typescript::LANGUAGE_TYPESCRIPT, "typescript"),
    language!("TSX", "tsx", tree_sitter_typescript::LANGUAGE_TSX, "typescript"),
    language!("Go", "go", tree_sitter_go::LANGUAGE, "go"),
    language!("Java", "java", tree_sitter_java::LANGUAGE, "java"),
    language!("C", "c", tree_sitter_c::LANGUAGE, "c"),
    // A header may be either, and this grammar reads both.
    language!("C++", "h cc cpp cxx c++ hh hpp hxx", tree_sitter_cpp::LANGUAGE, "cpp"),
    language!("C#", "cs", tree_sitter_c_sharp::LANGUAGE, "csharp"),
    language!("Ruby", "rb rake ruby", tree_sitter_ruby::LANGUAGE, "ruby"),
    language!("PHP", "php", tree_sitter_php::LANGUAGE_PHP, "php"),
    language!("shell", "sh bash", tree_sitter_bash::LANGUAGE, "shell"),
    Language { name: "Markdown", endings: "md markdown mdx", syntax: None, query: OnceLock::new() },
];

impl Language {
    pub fn all() -> &'static [Self] {
        &LANGUAGES
    }

    pub fn is_code(&self) -> bool {
        self.syntax.is_some()
    }

    pub fn of_extension(extension: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.endings.split(' ').any(|known| known.eq_ignore_ascii_case(extension)))
    }

    /// By the extension, or else by the first line.
    pub fn of_file(extension: &str, source: &str) -> Option<&'static Self> {
        let by_program = || source.lines().next()?.strip_prefix("#!")?.split(['/', ' ']).find_map(Self::of_extension);
        Self::of_extension(extension).or_else(by_program)
    }

    pub(crate) fn grammar(&self) -> Option<(tree_sitter::Language, &Query)> {
        let (grammar, query) = self.syntax?;
        Some((
            grammar(),
            self.query.get_or_init(|| Query::new(&grammar(), query).expect("each query is tested on a sample")),
        ))
    }
}

(compound_statement) @elide
(preproc_function_def value: (preproc_arg) @elide)

[(initializer_list) (concatenated_string) (raw_string_literal)] @elide.long
(preproc_def value: (preproc_arg) @elide.long)

; Declarators are wildcards because naming them triples the compile time.
; Each level of nesting is one `*` or `&` in the return type.
(function_definition
  declarator: [
    (_ declarator: (_) @name parameters: (_))
    (_ (_ declarator: (_) @name parameters: (_)))
    (_ (_ (_ declarator: (_) @name parameters: (_))))
    (operator_cast) @name
    (_ name: (operator_cast)) @name
  ]) @definition.function

; A name in parentheses is a pointer to a function.
(field_declaration
  declarator: [
    (_ declarator: (_) @name parameters: (_))
    (_ (_ declarator: (_) @name parameters: (_)))
    (_ (_ (_ declarator: (_) @name parameters: (_))))
  ]
  (#match? @name "^[^(]")) @definition.method

; The variable `Lock lock(mutex);` parses as a prototype, so parameters must look like types.
(declaration
  declarator: [
    (_ declarator: (_) @name parameters: (_) @_parameters)
    (_ (_ declarator: (_) @name parameters: (_) @_parameters))
    (_ (_ (_ declarator: (_) @name parameters: (_) @_parameters)))
  ]
  (#match? @name "^[^(]")
  (#match? @_parameters "^[(][)]|[A-Za-z0-9_>] +[A-Za-z_]|[*&<]|[( ][A-Z]|(void|int|bool|char|long|float|double|_t)[,)]")) @definition.function

(class_specifier name: (_) @name body: (_)) @definition.class
(struct_specifier name: (_) @name body: (_)) @definition.struct
(union_specifier name: (_) @name body: (_)) @definition.struct
(enum_specifier name: (_) @name body: (_)) @definition.enum
(namespace_definition name: (_) @name) @definition.module
(alias_declaration name: (_) @name) @definition.type
(concept_definition name: (_) @name) @definition.type
(type_definition
  declarator: [
    (type_identifier) @name
    (_ declarator: (type_identifier) @name)
    (_ declarator: (_ (_ declarator: (type_identifier) @name)))
  ]) @definition.type
(preproc_def name: (identifier) @name) @definition.macro
(preproc_function_def name: (identifier) @name) @definition.macro

(translation_unit
  (_ declarator: (_ declarator: [(identifier) @name (_ declarator: (identifier) @name)] value: (_))) @definition.constant)
(declaration_list
  (_ declarator: (_ declarator: [(identifier) @name (_ declarator: (identifier) @name)] value: (_))) @definition.constant)

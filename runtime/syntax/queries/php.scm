(function_definition body: (compound_statement) @elide)
(method_declaration body: (compound_statement) @elide)
(anonymous_function body: (compound_statement) @elide)
(arrow_function body: (_) @elide)
(property_hook body: (_) @elide)

[(array_creation_expression) (string) (encapsed_string) (heredoc) (nowdoc) (switch_block)] @elide.long
; `if` blocks stay: they often guard definitions.
(foreach_statement body: (_) @elide.long)
(for_statement body: (_) @elide.long)
(while_statement body: (_) @elide.long)
(try_statement body: (_) @elide.long)

(namespace_definition name: (namespace_name) @name body: (_)) @definition.module
(class_declaration name: (name) @name) @definition.class
(interface_declaration name: (name) @name) @definition.interface
(trait_declaration name: (name) @name) @definition.trait
(enum_declaration name: (name) @name) @definition.enum
(function_definition name: (name) @name) @definition.function
(method_declaration name: (name) @name) @definition.method
(const_declaration (const_element . (name) @name)) @definition.constant

(method body: (_) @elide)
(singleton_method body: (_) @elide)
(do_block body: (body_statement) @elide)
(block) @elide

[(array) (hash) (string) (string_array) (symbol_array) (heredoc_body)] @elide.long

(method name: (_) @name) @definition.method
(singleton_method name: (_) @name) @definition.method
(class name: (_) @name) @definition.class
(module name: (_) @name) @definition.module
(assignment left: (constant) @name) @definition.constant

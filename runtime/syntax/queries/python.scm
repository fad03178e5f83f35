(function_definition body: (block) @elide)
(lambda body: (_) @elide)
(function_definition body: (block . (expression_statement . (string) .) @keep))

; Strings are taken only as values, so that docstrings stay.
[
  (list) (tuple) (set) (dictionary) (concatenated_string)
  (list_comprehension) (set_comprehension) (dictionary_comprehension)
] @elide.long
(assignment right: (string) @elide.long)
(argument_list (string) @elide.long)
(keyword_argument value: (string) @elide.long)

; Other `if` and `try` blocks stay: they often hold imports and definitions.
(for_statement body: (block) @elide.long)
(while_statement body: (block) @elide.long)
(with_statement body: (block) @elide.long)
(match_statement body: (block) @elide.long)
(if_statement
  condition: (comparison_operator) @_test
  consequence: (block) @elide.long
  (#match? @_test "^__name__ *=="))

(function_definition name: (identifier) @name) @definition.function
(class_definition name: (identifier) @name) @definition.class
(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type
(module (expression_statement (assignment left: (identifier) @name) @definition.constant))

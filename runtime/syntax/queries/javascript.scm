(arrow_function body: (_) @elide)
(function_declaration body: (statement_block) @elide)
(function_expression body: (statement_block) @elide)
(generator_function_declaration body: (statement_block) @elide)
(generator_function body: (statement_block) @elide)
(method_definition body: (statement_block) @elide)
(class_static_block body: (statement_block) @elide)

[(array) (object) (template_string) (switch_body)] @elide.long
(if_statement consequence: (statement_block) @elide.long)
(else_clause (statement_block) @elide.long)
(for_statement body: (statement_block) @elide.long)
(for_in_statement body: (statement_block) @elide.long)
(while_statement body: (statement_block) @elide.long)
(try_statement body: (statement_block) @elide.long)
(catch_clause body: (statement_block) @elide.long)

(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(method_definition name: (_) @name) @definition.method
(pair
  key: (property_identifier) @name
  value: [(arrow_function) (function_expression)]) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(field_definition
  property: (_) @name
  value: [(arrow_function) (function_expression)]) @definition.method
(assignment_expression
  left: (member_expression property: (property_identifier) @name)
  right: [(arrow_function) (function_expression)]) @definition.function

; The values are listed so that a function or a class does not match twice.
(program
  (lexical_declaration
    (variable_declarator
      name: (identifier) @name
      value: [
        (array) (object) (string) (template_string) (number) (regex) (true) (false) (null)
        (identifier) (member_expression) (subscript_expression) (call_expression)
        (new_expression) (await_expression) (unary_expression) (binary_expression)
        (ternary_expression) (parenthesized_expression)
      ]) @definition.constant))
(export_statement
  (lexical_declaration
    (variable_declarator
      name: (identifier) @name
      value: [
        (array) (object) (string) (template_string) (number) (regex) (true) (false) (null)
        (identifier) (member_expression) (subscript_expression) (call_expression)
        (new_expression) (await_expression) (unary_expression) (binary_expression)
        (ternary_expression) (parenthesized_expression)
      ]) @definition.constant))

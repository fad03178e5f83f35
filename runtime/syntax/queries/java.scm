(method_declaration body: (block) @elide)
(constructor_body) @elide
(compact_constructor_declaration body: (block) @elide)
(lambda_expression body: (_) @elide)
(static_initializer (block) @elide)
(class_body (block) @elide)

[(array_initializer) (string_literal)] @elide.long
(variable_declarator value: (method_invocation arguments: (argument_list) @elide.long))

(class_declaration name: (identifier) @name) @definition.class
(record_declaration name: (identifier) @name) @definition.class
(interface_declaration name: (identifier) @name) @definition.interface
(annotation_type_declaration name: (identifier) @name) @definition.interface
(enum_declaration name: (identifier) @name) @definition.enum
(method_declaration name: (identifier) @name) @definition.method
(constructor_declaration name: (identifier) @name) @definition.method
(compact_constructor_declaration name: (identifier) @name) @definition.method
(annotation_type_element_declaration name: (identifier) @name) @definition.method
(constant_declaration declarator: (variable_declarator name: (identifier) @name)) @definition.constant
(field_declaration
  (modifiers "static")
  declarator: (variable_declarator name: (identifier) @name)) @definition.constant

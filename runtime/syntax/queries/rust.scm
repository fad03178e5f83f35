(function_item body: (block) @elide)
(closure_expression body: (_) @elide)
(macro_rule right: (token_tree) @elide)

(const_item value: (_) @elide.long)
(static_item value: (_) @elide.long)
(macro_invocation (token_tree) @elide.long)

(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(trait_item name: (_) @name) @definition.trait
(type_item name: (_) @name) @definition.type
(associated_type name: (_) @name) @definition.type
(mod_item name: (_) @name) @definition.module
(const_item name: (_) @name) @definition.constant
(static_item name: (_) @name) @definition.constant
(macro_definition name: (_) @name) @definition.macro

(impl_item
  type: [
    (type_identifier) @name
    (primitive_type) @name
    (scoped_type_identifier name: (_) @name)
    (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])
    (reference_type type: [(type_identifier) @name (primitive_type) @name (generic_type type: (_) @name)])
    (dynamic_type trait: [(type_identifier) @name (generic_type type: (_) @name)])
  ]) @scope

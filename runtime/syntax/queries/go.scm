(function_declaration body: (block) @elide)
(method_declaration body: (block) @elide)
(func_literal body: (block) @elide)

[(literal_value) (raw_string_literal)] @elide.long

(function_declaration name: (identifier) @name) @definition.function
(method_declaration
  receiver: (parameter_list
    (parameter_declaration
      type: [
        (type_identifier) @owner
        (generic_type type: (type_identifier) @owner)
        (pointer_type [(type_identifier) @owner (generic_type type: (type_identifier) @owner)])
      ]))
  name: (field_identifier) @name) @definition.method
(method_elem name: (field_identifier) @name) @definition.method

(type_spec name: (type_identifier) @name type: (struct_type)) @definition.struct
(type_spec name: (type_identifier) @name type: (interface_type)) @definition.interface
(type_spec
  name: (type_identifier) @name
  type: [
    (type_identifier) (qualified_type) (generic_type) (pointer_type) (function_type)
    (array_type) (slice_type) (map_type) (channel_type) (parenthesized_type)
  ]) @definition.type
(type_alias name: (type_identifier) @name) @definition.type

(source_file (const_declaration (const_spec (identifier) @name) @definition.constant))
(source_file
  (var_declaration [
    (var_spec (identifier) @name) @definition.constant
    (var_spec_list (var_spec (identifier) @name) @definition.constant)
  ]))

(function_definition body: (_) @elide)

[(array) (string) (raw_string) (heredoc_body) (do_group) (case_item)] @elide.long

(function_definition name: (word) @name) @definition.function
(program (variable_assignment name: (variable_name) @name) @definition.constant)
(program (declaration_command (variable_assignment name: (variable_name) @name) @definition.constant))

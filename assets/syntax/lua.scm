(function_declaration name: [(identifier) @name (dot_index_expression field: (_) @name) (method_index_expression method: (_) @name)]) @function
(assignment_statement (variable_list . [(identifier) @name (dot_index_expression field: (_) @name)]) (expression_list . (function_definition))) @function
(function_call name: (identifier) @_call arguments: (arguments (string) @import) (#eq? @_call "require"))

(function_declaration name: (_) @name) @function
(variable_declaration (identifier) @name [(struct_declaration) (enum_declaration) (union_declaration) (error_set_declaration)]) @type
(builtin_function (builtin_identifier) @_call (arguments (string) @import) (#eq? @_call "@import"))

(class_declaration name: (_) @name) @type
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_body (method_definition name: (_) @name) @function)
(lexical_declaration (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)])) @function
(expression_statement (assignment_expression left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)])) @function
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name)) @constant)
(program (lexical_declaration (variable_declarator name: (identifier) @name (#match? @name "^[A-Z][A-Z0-9_]+$"))) @constant)
(import_statement) @import
(export_statement source: (string)) @import
(call_expression function: [(identifier) (import)] @_call arguments: (arguments . (string)) (#match? @_call "^(require|import)$")) @import

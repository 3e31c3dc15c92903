(class_definition name: (_) @name) @type
(function_definition name: (_) @name) @function
(module (expression_statement (assignment left: (identifier) @name (#match? @name "^_?[A-Z][A-Z0-9_]+$"))) @constant)
[(import_statement) (import_from_statement)] @import

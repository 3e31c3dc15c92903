(struct_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type
(union_specifier name: (_) @name body: (_)) @type
(type_definition declarator: (type_identifier) @name) @type
(function_definition declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name)) (_ (_ (function_declarator declarator: (_) @name)))]) @function
(declaration declarator: [(function_declarator declarator: (_) @name) (pointer_declarator (function_declarator declarator: (_) @name))]) @function
(preproc_function_def name: (_) @name) @constant
(preproc_include path: (_) @import)

; Follows c.scm.
(class_specifier name: (_) @name body: (_)) @type
(alias_declaration name: (_) @name) @type
(field_declaration declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]) @function

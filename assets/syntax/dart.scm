(class_definition name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(mixin_declaration (identifier) @name) @type
(extension_declaration name: (_) @name) @type
((function_signature name: (_) @name) @function . (function_body) @body)
((method_signature (_ name: (identifier) @name)) @function . (function_body) @body)
(declaration (function_signature name: (_) @name)) @function
(uri) @import

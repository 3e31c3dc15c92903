(class_declaration name: (_) @name) @type
(protocol_declaration name: (_) @name) @type
(typealias_declaration . (type_identifier) @name) @type
(function_declaration name: (simple_identifier) @name) @function
(protocol_function_declaration name: (simple_identifier) @name) @function
(init_declaration "init" @name) @function

(class name: [(constant) @name (scope_resolution name: (_) @name)]) @type
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @type
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(call method: (identifier) @_call arguments: (argument_list (string)) (#match? @_call "^(require|require_relative|load|autoload)$")) @import

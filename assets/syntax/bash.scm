(function_definition name: (_) @name) @function
(command name: (command_name) @_call . argument: (_) @import (#match? @_call "^(source|[.])$"))

(call target: (identifier) @_call (arguments . (alias) @name) (#match? @_call "^def(module|protocol|impl)$")) @type
(call target: (identifier) @_call (arguments . [(identifier) @name (call target: (identifier) @name) (binary_operator left: (call target: (identifier) @name))]) (#match? @_call "^def(p|macrop?|guardp?|delegate)?$")) @function
(call target: (identifier) @_call (arguments . [(alias) (dot)] @import) (#match? @_call "^(alias|import|require|use)$"))
(dot left: (alias) @import right: (identifier))

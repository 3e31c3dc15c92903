(class_declaration name: (_) @name) @type
(object_declaration name: (_) @name) @type
(type_alias type: (_) @name) @type
(function_declaration name: (_) @name) @function
(package_header (qualified_identifier) @package)
(import (qualified_identifier) @import)

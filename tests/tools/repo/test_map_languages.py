"""For each language: the symbols of `lib`, and the import that leads from `app` to it."""

import pytest

from coterie.tools.repo.git import Git
from coterie.tools.repo.map.repo_map import RepoMap
from tests.support.repos import make_repo

# The user, the file that it uses, a namesake that it does not, and the used file's signatures.
CASES = {
    "python": (
        ("src/shop/app.py", "import json\nfrom . import cart\n"),
        (
            "src/shop/cart.py",
            "LIMIT = 3\n@dataclass\nclass Cart(Base):\n    @property\n    async def total(\n"
            "        self,\n    ) -> int:  # cents\n        def inner(): ...\n",
        ),
        {"src/shop/__init__.py": "", "src/shop/json.py": "def dumps(): ...\n"},
        ["LIMIT", "class Cart(Base)", "async def total(self) -> int"],
    ),
    "typescript": (
        ("src/ui/app.tsx", "import { Cart } from '@/lib/cart';\nexport const A = () => <p/>;\n"),
        (
            "src/lib/cart/index.ts",
            "export interface Item { id: string }\nexport type Id = string;\n"
            "export class Cart {\n  total(tax: number): number { return 1; }\n}\n"
            "export const empty = (): Cart => {\n  return new Cart();\n};\n",
        ),
        {"src/other/cart.ts": "export class Cart {}\n"},
        [
            "interface Item",
            "type Id = string",
            "class Cart",
            "total(tax: number): number",
            "const empty = (): Cart =>",
        ],
    ),
    "javascript": (
        ("app.js", "const { total } = require('./lib/cart');\n"),
        ("lib/cart.js", "function total(items) {\n}\nexports.clear = function (cart) {\n};\n"),
        {"cart.js": "function total() {}\n"},
        ["function total(items)", "exports.clear = function (cart)"],
    ),
    "go": (
        (
            "cmd/app/main.go",
            'package main\nimport (\n"errors"\n"example.com/shop/cart"\n)\n'
            "func main() { cart.New(); errors.Is() }\n",
        ),
        (
            "cart/cart.go",
            "package cart\ntype Cart struct {\n n int\n}\nfunc New() *Cart { return nil }\n"
            "func (c *Cart) Total() int { return 1 }\n",
        ),
        {"go.mod": "module example.com/shop\n", "errors/e.go": "package errors\nfunc Is() {}\n"},
        ["Cart struct", "func New() *Cart", "func (c *Cart) Total() int"],
    ),
    "rust": (
        ("src/ui/app.rs", "use std::fmt;\nuse crate::{shop::{cart::Cart as C}};\n"),
        (
            "src/shop/cart.rs",
            "#[derive(Debug)]\npub struct Cart { n: u8 }\nimpl Cart {\n"
            "    pub fn total(&self) -> u8 { 1 }\n}\npub trait Priced { fn price(&self); }\n",
        ),
        {"src/lib.rs": "mod shop;\n", "src/cart.rs": "pub struct Cart;\n"},
        [
            "pub struct Cart",
            "impl Cart",
            "pub fn total(&self) -> u8",
            "pub trait Priced",
            "fn price(&self)",
        ],
    ),
    "java": (
        ("a/App.java", "package x.ui;\nimport x.shop.*;\nclass App { Cart cart; }\n"),
        (
            "b/Cart.java",
            "package x.shop;\npublic class Cart {\n  @Override\n"
            "  public int total() { return 1; }\n}\n",
        ),
        {"c/Cart.java": "package x.old;\nclass Cart {}\n"},
        ["public class Cart", "public int total()"],
    ),
    "c": (
        ("src/app.c", '#include <stdio.h>\n#include "shop/cart.h"\nint main(void) { return 0; }\n'),
        ("include/shop/cart.h", "struct cart { int n; };\nchar *name(struct cart *c);\n"),
        {"include/shop/cart.c": "int total(void) { return 1; }\n"},
        ["struct cart", "char *name(struct cart *c)"],
    ),
    "cpp": (
        ("app.cpp", '#include "cart.hpp"\n'),
        (
            "cart.hpp",
            "namespace shop {\nclass Cart {\n public:\n  int total() const;\n};\n"
            "int Cart::total() const { return 1; }\n}\n",
        ),
        {"old/cart.hpp": "class Cart {};\n"},
        ["class Cart", "int total() const", "int Cart::total() const"],
    ),
    "csharp": (
        ("App.cs", "using Shop.Carts;\nnamespace Shop.Ui;\nclass App { Cart cart; }\n"),
        (
            "Cart.cs",
            "namespace Shop.Carts {\n[Serializable]\npublic class Cart {\n"
            "  public int Total() { return 1; }\n}\n}\n",
        ),
        {"Old.cs": "namespace Old;\nclass Cart {}\n"},
        ["public class Cart", "public int Total()"],
    ),
    "ruby": (
        ("bin/app.rb", "require_relative '../lib/cart'\n"),
        (
            "lib/cart.rb",
            "module Shop\n  class Cart < Base\n    def total(tax)\n      1\n    end\n"
            "    def self.empty\n    end\n  end\nend\n",
        ),
        {"bin/cart.rb": "def other; end\n"},
        ["module Shop", "class Cart < Base", "def total(tax)", "def self.empty"],
    ),
    "swift": (
        ("App.swift", "import Foundation\nlet cart = Cart()\n"),
        (
            "Cart.swift",
            "protocol Priced {\n  func price() -> Int\n}\nstruct Cart {\n"
            "  func total(tax: Int) -> Int { return 1 }\n}\n",
        ),
        {"Other.swift": "class Other {}\n"},
        ["protocol Priced", "func price() -> Int", "struct Cart", "func total(tax: Int) -> Int"],
    ),
    "kotlin": (
        ("App.kt", "package x.ui\nimport x.shop.empty\n"),
        (
            "Carts.kt",
            "package x.shop\nclass Cart(val n: Int) {\n  fun total(): Int {\n    return 1\n  }\n}\n"
            "fun empty(): Cart {\n  return Cart(0)\n}\n",
        ),
        {"Old.kt": "package x.old\nfun empty() {}\n"},
        ["class Cart(val n: Int)", "fun total(): Int", "fun empty(): Cart"],
    ),
    "dart": (
        ("bin/app.dart", "import 'dart:io';\nimport 'package:shop/src/cart.dart';\n"),
        (
            "lib/src/cart.dart",
            "class Cart {\n  int total(int tax) {\n    return 1;\n  }\n}\n"
            "Cart empty() => Cart();\n",
        ),
        {"bin/cart.dart": "class Cart {}\n"},
        ["class Cart", "int total(int tax)", "Cart empty()"],
    ),
    "lua": (
        ("app.lua", 'local cart = require("shop.cart")\n'),
        (
            "lua/shop/cart/init.lua",
            "function M.total(items)\n  return 1\nend\nM.clear = function(cart)\nend\n",
        ),
        {"cart.lua": "function total() end\n"},
        ["function M.total(items)", "M.clear = function(cart)"],
    ),
    "zig": (
        ("src/app.zig", 'const std = @import("std");\nconst c = @import("shop/cart.zig");\n'),
        (
            "src/shop/cart.zig",
            "pub const Cart = struct {\n    pub fn total(self: Cart) u8 {\n        return 1;\n"
            "    }\n};\n",
        ),
        {"src/cart.zig": "pub fn other() void {}\n"},
        ["pub const Cart = struct", "pub fn total(self: Cart) u8"],
    ),
    "elixir": (
        ("lib/app.ex", "defmodule App do\n  alias Shop.{Cart, Till}\nend\n"),
        (
            "lib/cart.ex",
            "defmodule Shop.Cart do\n  def total(items) when is_list(items) do\n    1\n  end\n"
            "  defp tax do\n    2\n  end\nend\n",
        ),
        {"lib/old.ex": "defmodule Old.Cart do\nend\n"},
        ["defmodule Shop.Cart", "def total(items) when is_list(items)", "defp tax"],
    ),
    "scala": (
        ("App.scala", "package x.ui\nimport x.shop.{Cart => C, Till}\n"),
        (
            "Cart.scala",
            "package x.shop\ncase class Cart(n: Int) {\n  def total(tax: Int): Int = 1\n}\n"
            "trait Priced\n",
        ),
        {"Old.scala": "package x.old\nclass Cart\n"},
        ["case class Cart(n: Int)", "def total(tax: Int): Int", "trait Priced"],
    ),
    "php": (
        ("app.php", "<?php\nnamespace App;\nuse Shop\\Carts\\Cart;\n"),
        (
            "src/Cart.php",
            "<?php\nnamespace Shop\\Carts;\nclass Cart {\n  public function total($tax) { }\n}\n",
        ),
        {"old/Cart.php": "<?php\nnamespace Old;\nclass Cart {}\n"},
        ["class Cart", "public function total($tax)"],
    ),
    "bash": (
        ("bin/app.sh", 'source "$ROOT/lib/cart.sh"\n'),
        ("lib/cart.sh", "total() {\n  echo 1\n}\nfunction clear {\n  :\n}\n"),
        {"bin/cart.sh": "other() { :; }\n"},
        ["total()", "function clear"],
    ),
}


@pytest.mark.parametrize("language", CASES)
def test_symbols_and_imports(language, tmp_path):
    user, used, others, signatures = CASES[language]
    root = make_repo(tmp_path / "repo", dict([user, used]) | others)
    repo_map = RepoMap(Git(root), tmp_path / "map.json")
    assert [symbol.signature for symbol in repo_map.outlines[used[0]].symbols] == signatures
    assert repo_map.graph[user[0]] == {used[0]}
    assert repo_map.render().startswith(f"{used[0]}:\n")

"""A calculator: a small parser for arithmetic as people and models write it."""

import math
import operator
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from coterie.tools.builtin.exact import (
    CONSTANTS,
    FUNCTIONS,
    LIST_FUNCTIONS,
    Number,
    bounded,
    factorial,
    power,
    show,
)
from coterie.tools.builtin.given import asked_for, needs_a_number, tried_on
from coterie.tools.builtin.sequels import next_step
from coterie.tools.builtin.stories import sum_in
from coterie.tools.native import marked, narrowed_by, read_only
from coterie.tools.seam import Arguments, ToolError

_MAX_CHARS = 10_000
_MAX_EXPONENT = 3_000
# It holds no sample expression: a small model would calculate the sample next.
_ADVICE = "Use only numbers, + - * / ^ % and functions such as sqrt; no words, units or dates."

_DIGITS = r"(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d{1,9})?"
_GROUPED = r"\d{1,3}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3}|(?:[ ']\d{3})+)(?!\d)(?:\.\d+)?"
_TOKEN = re.compile(rf"\s*(?:({_GROUPED})|{_DIGITS}|log(?:10|2)(?=\()|[^\W\d]+|//|\S)")
_PLAIN_TOKEN = re.compile(rf"\s*{_DIGITS}")
_REWRITES = {
    r"[$€£¥₹]|\bmath\.|\bthe\b": "",
    r"\*\*|\bto\s+power of\b": "^",
    r"[×·⋅]|\btimes\b|\bmultiplied by\b|(?<=[\d\s)])x(?=[\d\s(])": "*",
    r"[÷⁄]|\bdivided by\b": "/",
    r"[−–]|\bminus\b": "-",
    r"\bplus\b": "+",
    # Only before a lone number: "half of 8 + 2" could be read in two ways.
    r"^(?:an? |one )?half (?:of )?(?=[\d.,]+$)": "1/2*",
    r"^(?:a|one) third of (?=[\d.,]+$)": "1/3*",
    r"^(?:a|one) quarter of (?=[\d.,]+$)": "1/4*",
    r"^(?:twice|double) (?=[\d.,]+$)": "2*",
    r"\bsquare root of\b": "√",
    r"\bsquared\b": "^2",
    r"\bcubed\b": "^3",
    r"\bper ?cent\b": "%",
    # Followed by a number, % is the remainder.
    r"%(?=\s*[\d(.])|(?<=\s)%(?= -\d)|\bmodulo\b": " mod ",
    # Three digits after a space are thousands, as in 12 500/5.
    r"(?<![\d.,/^])(?<!\d )(\d+) (\d\d?/\d+)(?![\d.])": r"(\1+\2)",
    r"\[": "(",
    r"\]": ")",
    r"\(\(([^()]*, [^()]*)\)\)": r"(\1)",  # sum([1, 2, 3])
}
_PRODUCTS: dict[str, Callable[[Number, Number], Number]] = {
    "*": operator.mul,
    "of": operator.mul,
    "off": lambda share, price: (1 - share) * price,
    "/": operator.truediv,
    "//": lambda a, b: Fraction(a // b),
    "mod": operator.mod,
}
_SCALES: dict[str, Number] = {
    "%": Fraction(1, 100),
    **{
        word: Fraction(1000**n)
        for n, word in enumerate(("thousand", "million", "billion", "trillion"), 1)
    },
    **dict.fromkeys(("°", "deg", "degrees"), math.pi / 180),
}


def _whole_sum(message: str) -> Arguments | None:
    """The model would drop brackets and per cent signs. It takes a number and a step to be one."""
    text = asked_for(message)
    is_sum = re.search(r"\d", text) and not re.fullmatch(r"[\d.,$€£ ]+|\d{4}-\d\d-\d\d", text)
    return sum_in(message) or ({"expression": text} if is_sum else None)


@read_only
@narrowed_by(needs_a_number)
@marked(complete=next_step)
@tried_on(_whole_sum)
def calculate(expression: str) -> str:
    """Evaluate a math expression, such as 12% of 70."""
    if len(expression) > _MAX_CHARS:
        raise ToolError(f"The expression is over {_MAX_CHARS:,} characters long. Split it up.")
    expression = " ".join(expression.split()).strip("=? ")
    try:
        value = _Parser(_tokens(expression)).parse()
    except ZeroDivisionError:
        raise ToolError(f"{expression} is undefined: it divides by zero.") from None
    except ValueError:
        raise ToolError(f"{expression} has no value among the real numbers.") from None
    except OverflowError:
        raise ToolError("A number there is too large or too small to work with.") from None
    except RecursionError:
        raise ToolError("The expression is nested too deeply. Split it up.") from None
    sign, number = show(value)
    expression = re.sub(r" ?(\*+) ?", r" \1 ", expression)  # Markdown reads 2*3*4 as emphasis.
    if sign == "≈" and re.fullmatch(r"\(?\d+/\d+\)?( ?[-+*/] ?\(?\d+/\d+\)?)+", expression):
        return f"{expression} = {value} ≈ {number}"  # Fractions in, a fraction out.
    note = " (log is base 10)" if re.search(r"\blog ?\([^,]*$", expression) else ""
    return f"{expression} {sign} {number}{note}"


def _tokens(expression: str) -> list[str]:
    # NFKC would turn 2³ into 23, and 1½ into 11/2.
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^(\g<0>)", expression)
    text = re.sub(r"(?<![\d.])([\d.]*) ?([¼-¾⅐-⅞])", r"(0\1+\2)", text)
    text = unicodedata.normalize("NFKC", text).lower()
    if (odd := re.search(r"\d (\d{3})/(\d{3,9})\b", text)) and int(odd[1]) < int(odd[2]):
        raise ToolError("That could be thousands or a fraction. Leave out the space, or write +.")
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    tokens: list[str] = []
    in_list = [False]
    position = 0
    while match := _TOKEN.match(text, position):
        # max(100,200) has two values, but max(1,500, 900) and max(1,000,2) have thousands.
        if match[1] and in_list[-1] and ", " not in text and ",0" not in match[1]:
            match = _PLAIN_TOKEN.match(text, position) or match
        token, position = match[0].strip(), match.end()
        if token == "(":
            in_list.append(bool(tokens) and tokens[-1] in LIST_FUNCTIONS)
        elif token == ")" and len(in_list) > 1:
            in_list.pop()
        tokens.append(token)
    return tokens


class _Parser:
    """Recursive descent, from the loosest operators to the tightest, evaluating as it goes."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = [*tokens, ""]
        self._position = 0

    def parse(self) -> Number:
        value = self._sum()
        self._expect("")
        return value

    @property
    def _next(self) -> str:
        return self._tokens[self._position]

    def _take(self, *options: str) -> str:
        if (token := self._next) not in options:
            return ""
        self._position += 1
        return token

    def _expect(self, token: str) -> None:
        if self._next != token:
            raise self._unexpected()
        self._position += 1

    def _unexpected(self) -> ToolError:
        if self._next == ",":
            return ToolError("A comma is out of place. Write decimals with a point, like 1.5.")
        problem = f"{self._next!r} is not understood here" if self._next else "It is incomplete"
        return ToolError(f"Cannot calculate that. {problem}. {_ADVICE}")

    def _sum(self) -> Number:
        value, only_percentages = self._term()
        while sign := self._take("+", "-"):
            term, is_percentage = self._term()
            if is_percentage and not only_percentages:
                term *= value  # 80 + 15% is 92, as on a calculator.
            only_percentages &= is_percentage
            value = bounded(value + term if sign == "+" else value - term)
        return value

    def _term(self) -> tuple[Number, bool]:
        """A product, and whether it is a lone percentage."""
        value = self._signed()
        is_percentage = self._tokens[self._position - 1] == "%"
        # 2(3 + 4), 2pi and 3√2 multiply without a sign.
        while (name := self._take(*_PRODUCTS)) or self._next in ("(", "√", *CONSTANTS, *FUNCTIONS):
            if name == "off" and not is_percentage:
                raise ToolError("Write a discount like 20% off 80, or 80 - 20.")
            value, is_percentage = bounded(_PRODUCTS[name or "*"](value, self._signed())), False
        return value, is_percentage

    def _signed(self) -> Number:
        if sign := self._take("+", "-"):
            return -self._signed() if sign == "-" else self._signed()
        value = self._atom()
        while suffix := self._take("!", *_SCALES):
            if suffix == "!" and self._next == "!":
                raise self._unexpected()
            value = bounded(factorial(value) if suffix == "!" else value * _SCALES[suffix])
        return bounded(power(value, self._signed())) if self._take("^") else value

    def _atom(self) -> Number:
        if self._take("("):
            value = self._sum()
            self._expect(")")
            return value
        if self._take("√"):
            return FUNCTIONS["sqrt"](self._atom())
        if name := self._take(*CONSTANTS):
            return CONSTANTS[name]
        if name := self._take(*FUNCTIONS, *LIST_FUNCTIONS):
            return self._call(name)
        if not re.match(r"\.?\d", self._next):
            raise self._unexpected()
        number = Decimal(re.sub("[,' _]", "", self._take(self._next)))
        if abs(number.adjusted()) > _MAX_EXPONENT:
            raise OverflowError
        return bounded(Fraction(number))

    def _call(self, name: str) -> Number:
        self._expect("(")
        values = [self._sum()]
        while self._take(","):
            values.append(self._sum())
        self._expect(")")
        try:
            return bounded((FUNCTIONS | LIST_FUNCTIONS)[name](*values))
        except TypeError:
            raise ToolError(f"{name} does not take {len(values)} value(s).") from None

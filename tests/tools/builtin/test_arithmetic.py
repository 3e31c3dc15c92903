import re
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie.tools.builtin.arithmetic import calculate
from coterie.tools.seam import ToolError


@pytest.mark.parametrize(
    "line",
    [
        "17 * 23 = 391",
        "0.1 + 0.2 = 0.3",
        "10 / 3 ≈ 3.33333333333",
        "1/3 + 1/4 = 7/12 ≈ 0.583333333333",
        "2^100 = 1267650600228229401496703205376",
        "10^20 / 3 ≈ 33333333333333333333.33",
        "1000! ≈ 4.02387260077e+2567",
        "1.0001^100000 ≈ 22015.4560485",
        "-2 ** 2 = -4",
        "2^3^2 = 512",
        "2^-2 = 0.25",
        "(-8)^(1/3) = -2",
        "sqrt(1.44) = 1.2",
        "√2 ≈ 1.41421356237",
        "15% of 80 = 12",
        "80 + 15% = 92",
        "80 * 15% = 12",
        "5% + 10% = 0.15",
        "100 * (1 + 5%)^2 = 110.25",
        "20% off 80 = 64",
        "10 % 3 = 1",
        "10 % -3 = -2",
        "7 // 2 = 3",
        "1,234,567.5 × 2 = 2469135",
        "1,00,000 + 1 000 = 101000",
        "12 500/5 = 2500",
        "1 000 000/4 = 250000",
        "3 15/16 = 3.9375",
        "1.5½ = 2",
        "max(100,200) = 200",
        "max(1,500, 900) = 1500",
        "sqrt(1,024) = 32",
        "sum([1, 2, 3]) = 6",
        "round(2.5) = 3",
        "round(-1.005, 2) = -1.01",
        "log(1000) = 3 (log is base 10)",
        "log(8, 2) = 3",
        "sin(30°) ≈ 0.5",
        "sin(pi) ≈ 0",
        "2(3 + 4) = 14",
        "2³ + 1½ = 9.5",
        "1 1/2 * 4 = 6",
        "$45.50 x 3 = 136.5",
        "3 million divided by 2 to the power of 3 = 375000",
        "٣ + ４ = 7",
    ],
)
def test_results_are_exact_or_marked_as_rounded(line):
    assert calculate(re.split(" [=≈] ", line)[0]) == line


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("1 / (2 - 2)", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("sqrt(-1)", "real numbers"),
        ("tan(pi / 2)", "real numbers"),
        ("1,5 + 2", "decimals with a point"),
        ("2.5!", "whole number"),
        ("9^9^9", "too large"),
        ("lcm(7^3000, 7^3000 + 1)", "too large"),
        ("100000!", "too large"),
        ("1e999999999", "too large"),
        ("0.5^100000", "too small"),
        ("sqrt(1, 2)", "does not take 2"),
        ("open('x')", "'open' is not understood"),
        ("2 3", "not understood"),
        ("", "incomplete"),
        ("(1 + 2", "incomplete"),
        pytest.param("(" * 5000, "nested too deeply", id="nested"),
        pytest.param("1+" * 6000, "characters long", id="long"),
        ("1 127/128", "thousands or a fraction"),
    ],
)
def test_what_cannot_be_calculated_says_why(expression, reason):
    with pytest.raises(ToolError, match=reason):
        calculate(expression)


def joined(children):
    def join(left, sign, right):
        value = {"+": left[1] + right[1], "-": left[1] - right[1], "*": left[1] * right[1]}[sign]
        return f"({left[0]} {sign} {right[0]})", value

    return st.builds(join, children, st.sampled_from("+-*"), children)


DECIMALS = st.decimals(-(10**7), 10**7, places=2).map(lambda d: (f"{d:,}", Fraction(d)))
PIECES = "1 0 2.5 999 1e300 ( ) , + - * / ^ % ! √ pi of sqrt( log( max( root( round( comb( sin("


@given(st.recursive(DECIMALS, joined, max_leaves=8))
def test_decimal_arithmetic_is_never_rounded(case):
    expression, value = case
    assert Fraction(calculate(expression).rpartition(" = ")[2]) == value


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=9).map(" ".join) | st.text(max_size=9))
def test_any_input_gives_a_number_or_a_tool_error(expression):
    with suppress(ToolError):
        assert re.search(r" [=≈] -?\d", calculate(expression))

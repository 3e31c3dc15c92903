from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.tools.builtin.units import convert_units
from coterie.tools.seam import ToolError


@pytest.mark.parametrize(
    ("value", "source", "result", "target"),
    [
        (5, "km", "≈ 3.10686", "miles"),
        (1, "Miles", "= 1.609344", "KM"),
        (100, "F", "≈ 37.7778", "C"),
        (32, "degrees Fahrenheit", "= 0", "°C"),
        (-40, "celsius", "= -40", "degF"),
        (0, "centigrade", "= 273.15", "K"),
        (12, "stone", "= 168", "lbs"),
        (1000, "sq ft", "= 92.90304", "m²"),
        (60, "miles per hour", "= 96.56064", "km/h"),
        (1, "UK gallon", "= 4.54609", "litres"),
        (3, "tbsp", "= 9", "teaspoons"),
        (1, "GB", "= 1000", "mb"),
        (100, "Mbps", "= 12.5", "MB/s"),
        (1, "MW", "= 1000000000", "mW"),
        (1, "nautical mile", "= 1852", "metres"),
    ],
)
def test_everyday_spellings_convert(value, source, result, target):
    assert convert_units(value, source, target) == f"{value} {source} {result} {target}"


def test_us_measures_are_named_as_such():
    assert convert_units(8, "oz", "ML") == "8 oz ≈ 236.588 ML (US measure)"
    assert convert_units(8, "oz", "g") == "8 oz = 226.796185 g"
    assert convert_units(30, "mpg", "L/100km") == "30 mpg ≈ 7.84049 L/100km (US measure)"


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("USD", "EUR", "Currencies"),
        ("pounds", "dollars", "Currencies"),
        ("kg", "m", r"kg \(mass\) cannot be converted to m \(length\)"),
        ("smoots", "m", "'smoots' is not a known unit"),
        ("", "m", "not a known unit"),
        ("m**9**9**9", "m", "not a known unit"),
        ("5 feet 10 inches", "cm", "Name one unit"),
    ],
)
def test_what_cannot_be_converted_says_why(source, target, reason):
    with pytest.raises(ToolError, match=reason):
        convert_units(1, source, target)


PIECES = ["km", "F", "degC", "fl oz", "sq ", "UK ", "L", "mpg", "dB", "Mb", "h", "%", "100", "2"]
UNITS = st.lists(st.sampled_from([*PIECES, *" /*^-."]), max_size=4).map("".join) | st.text()


@given(st.floats(allow_nan=False, allow_infinity=False), UNITS, UNITS)
def test_any_spelling_gives_a_conversion_or_a_tool_error(value, source, target):
    for other in (source, target):
        with suppress(ToolError):
            assert {"=", "≈"} & set(convert_units(value, source, other))

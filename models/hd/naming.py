"""Which enrolled tools a query asks for."""

from ...features.bank import bank


def bank_purposes(tool: str) -> tuple[str, ...]:
    return next((item.uses for item in bank() if tool == item.name), ())

"""Words that commands and pages share."""


def counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def people(count: int) -> str:
    return counted(count, "person", "people")

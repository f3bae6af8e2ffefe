from support.fieldwork import make_lab  # noqa: F401

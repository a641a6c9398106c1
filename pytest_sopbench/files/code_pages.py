"""Text that is not Unicode, as Excel and Notepad save it on older or default settings."""


def legacy_text(data: bytes) -> str | None:
    """Return the text, or None if its code page cannot be told."""
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        return None

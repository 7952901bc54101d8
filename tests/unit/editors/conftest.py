import re

import pytest

SAVED_AS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "unterminated": lambda text: text.rstrip("\n"),
    "windows": lambda text: "\ufeff" + text.rstrip("\n").replace("\n", "\r\n"),
    "wide characters": lambda text: "# Größe 训练 🚀\n" + text,
    "trailing spaces": lambda text: re.sub(r"(?<=\S)$", "  ", text, flags=re.MULTILINE),
}


@pytest.fixture(params=SAVED_AS)
def saved(request):
    """Turns a clean text into one as some editor would save it."""
    return SAVED_AS[request.param]

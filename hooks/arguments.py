"""Reading an agent's command line. An option's value or a prompt may look like a subcommand or a flag."""

from collections.abc import Collection, Sequence
from itertools import takewhile


def before_separator(argv: Sequence[str]) -> list[str]:
    return list(takewhile(lambda word: word != "--", argv[1:]))


def subcommand(argv: Sequence[str], switches: Collection[str]) -> str:
    """The first word that is no option and no option's value. Any option but the `switches` may take a value."""
    may_be_value = False
    for word in before_separator(argv):
        if word.startswith("-"):
            has_its_value = "=" in word or (len(word) > 2 and not word.startswith("--"))
            may_be_value = not (has_its_value or word in switches)
        elif may_be_value:
            may_be_value = False
        else:
            return word
    return ""


def has_option(argv: Sequence[str], names: Collection[str], taking_any_text: Collection[str] = ()) -> bool:
    words = ["", *before_separator(argv)]
    return any(
        word.partition("=")[0] in names and previous not in taking_any_text
        for previous, word in zip(words, words[1:], strict=False)  # noqa: RUF007
    )

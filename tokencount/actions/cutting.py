"""Cuts texts: the middle out of a result's, and the end off a plain one."""

from collections.abc import Callable
from typing import Any

GAP = "[…]"


def characters_in(content: Any) -> int:
    sizes: list[int] = []
    _with_texts(content, lambda text: sizes.append(len(text)) or text)  # type: ignore[func-returns-value]
    return sum(sizes)


def without_middle(content: Any, kept: int) -> Any:
    """So many characters stay, half at each end, over all of the content's parts."""
    start = kept - kept // 2
    end, position = characters_in(content) - kept // 2, 0

    def cut(text: str) -> str:
        nonlocal position
        first, last = start - position, end - position
        position += len(text)
        return text[: max(first, 0)] + (GAP if 0 <= first < len(text) else "") + text[max(last, 0) :]

    return _with_texts(content, cut)


def most_that_fits(count: Callable[[int], int], budget: int, size: int, tokens: int, slack: int = 0) -> int:
    """How many of `size` characters may stay, where none fits and all of them make `tokens`, too many."""
    low, low_tokens, high, high_tokens = 0, count(0), size, tokens
    may_guess = True
    while high - low > 1 and low_tokens < budget - slack:
        # Tokens are spread evenly in most texts. Halving in between bounds the search where they are not.
        share = (budget - slack / 2 - low_tokens) / (high_tokens - low_tokens) if may_guess else 0.5
        middle = min(max(low + round((high - low) * share), low + 1), high - 1)
        if (found := count(middle)) <= budget:
            low, low_tokens = middle, found
        else:
            high, high_tokens = middle, found
        may_guess = not may_guess
    return low


def _with_texts(content: Any, change: Callable[[str], str]) -> Any:
    """A copy with each text changed, in order, and without the parts whose text is then gone."""
    match content:
        case str():
            return change(content)
        case list():
            pairs = ((part, _with_texts(part, change)) for part in content)
            return [new for old, new in pairs if new == old or not _is_empty(new)]
        case {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            return content | {"text": change(text)}
        case {"type": "text", "data": str(text)}:
            return content | {"data": change(text)}
        case {"type": "search_result" | "content", "content": inner}:
            return content | {"content": _with_texts(inner, change)}
        case {"type": "document", "source": source}:
            return content | {"source": _with_texts(source, change)}
    return content


def _is_empty(part: Any) -> bool:
    return characters_in(part) == 0

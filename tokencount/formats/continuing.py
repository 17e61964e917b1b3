"""A prompt that ends inside its last message, cut as transformers cuts it."""

from collections.abc import Callable

from tokencount.conversation import Conversation, Reference
from tokencount.errors import UncountableError
from tokencount.formats import Prompt

_END = "Zqcontinue"


def continued(render: Callable[[Conversation], Prompt], conversation: Conversation) -> Prompt:
    """A word after the last text shows where that ends, and a space after the word whether it is trimmed."""
    *earlier, last = conversation.messages
    texts = list(last.texts)
    places = [place for place, text in enumerate(texts) if not isinstance(text, Reference)]
    if places:
        texts[places[-1]] += f"{_END} "
        options = conversation.options._replace(adds_reply_prefix=False, continues_last_message=False)
        prompt = render(
            conversation._replace(messages=(*earlier, last._replace(texts=tuple(texts))), options=options)
        )
        for index, (text, has_markers) in reversed(list(enumerate(prompt.segments))):
            kept, end, rest = text.rpartition(_END)
            if end:
                kept = kept if rest.startswith(" ") else kept.rstrip()
                return prompt._replace(segments=[*prompt.segments[:index], (kept, has_markers)])
    raise UncountableError(f"{last.path}: `continue_final_message` needs a last message whose text is shown")

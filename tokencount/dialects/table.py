"""The dialects that a request may be written in."""

from tokencount.dialects.anthropic import ANTHROPIC
from tokencount.dialects.chat import CHAT
from tokencount.dialects.responses import RESPONSES

DIALECTS = {dialect.name: dialect for dialect in (CHAT, ANTHROPIC, RESPONSES)}

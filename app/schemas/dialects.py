"""The dialects that a request may be written in."""

from app.schemas.anthropic import ANTHROPIC
from app.schemas.chat import CHAT
from app.schemas.responses import RESPONSES

DIALECTS = {dialect.name: dialect for dialect in (CHAT, ANTHROPIC, RESPONSES)}

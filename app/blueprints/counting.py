"""Counts and explanations, in each dialect, and batches."""

from app.counter import BATCH, EXPLAIN, Counter
from app.endpoints import CHAT, ENDPOINTS
from app.web import replies
from app.web.routes import Route, Routes

blueprint = Routes("counting")

for endpoint in ENDPOINTS.values():
    body, options = [endpoint.request], [endpoint.options]
    summary = f"Count a request in the {endpoint.name} dialect"
    blueprint.answer(
        Route(endpoint.path, summary, endpoint.reply_schema, body, options), Counter.count, endpoint
    )
    blueprint.answer(
        Route(
            f"{endpoint.path}/explain",
            "Say where the tokens go",
            replies.ExplainReply,
            [*body, EXPLAIN],
            options,
        ),
        Counter.explain,
        endpoint,
        passes=4,
    )

blueprint.answer(
    Route(f"{CHAT.path}/batch", "Count many requests", replies.BatchReply, [BATCH]), Counter.count_batch
)

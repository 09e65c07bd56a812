"""Between Anthropic's Messages API and the chat completions that the rest of the package speaks."""

from typing import Any

from causalweave.expert.backend import Json

_FINISH_REASONS = {"refusal": "content_filter", "max_tokens": "length", "model_context_window_exceeded": "length"}


def request(chat: Json) -> Json:
    """The system line is a field of its own."""
    system = "\n".join(message["content"] for message in chat["messages"] if message["role"] == "system")
    turns = [message for message in chat["messages"] if message["role"] != "system"]
    return chat | {"messages": turns} | ({"system": system} if system else {})


def completion(body: Any) -> Any:
    """The message whole, with its text added as a choice. Anything but a message comes back as it is."""
    if not isinstance(body, dict) or not isinstance(body.get("content"), list):
        return body
    blocks = (block for block in body["content"] if isinstance(block, dict) and block.get("type") == "text")
    text = "".join(str(block.get("text", "")) for block in blocks)
    finish = _FINISH_REASONS.get(str(body.get("stop_reason")), "stop")
    return body | {"choices": [{"message": {"content": text}, "finish_reason": finish}]}

"""Replies in the forms of Anthropic's, OpenAI's and Ollama's own APIs, for the loopback server to send."""

import json

from support.model_server import Refusal


def events(*sent):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in sent)
    return Refusal(200, text, {"content-type": "text/event-stream"})


def anthropic(text="", *, call=None, stop="end_turn", read=0, written=0):
    usage = {"input_tokens": 100, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    block, pieces = {"type": "text", "text": ""}, [{"type": "text_delta", "text": letter} for letter in text]
    if call:
        block, stop = {"type": "tool_use", "id": "toolu_1", "name": call[0], "input": {}}, "tool_use"
        pieces = [{"type": "input_json_delta", "partial_json": letter} for letter in json.dumps(call[1])]
    return events(
        {"type": "message_start", "message": {"stop_reason": None, "usage": usage | {"output_tokens": 1}}},
        {"type": "ping"},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hmm."}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "s"}},
        {"type": "content_block_start", "index": 1, "content_block": block},
        *({"type": "content_block_delta", "index": 1, "delta": piece} for piece in pieces),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 50, "input_tokens": None}},
        {"type": "message_stop"},
    )


def responses(text="", *, call=None, cut_by=None):
    item = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    if call:
        item = {"type": "function_call", "call_id": "c", "name": call[0], "arguments": json.dumps(call[1])}
    status = "incomplete" if cut_by else "completed"
    response = {
        "status": status,
        "error": None,
        "incomplete_details": cut_by and {"reason": cut_by},
        "output": [{"type": "reasoning", "summary": []}, item],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 800},
            "output_tokens": 500,
            "output_tokens_details": {"reasoning_tokens": 480},
        },
    }
    return events(
        {"type": "response.created", "response": {"status": "in_progress", "error": None}},
        *({"type": "response.output_text.delta", "delta": letter} for letter in text),
        {"type": "response.output_item.done", "item": item},
        {"type": f"response.{status}", "response": response},
    )


def ollama(text="", *, call=None):
    messages = [{"thinking": "Hmm.", "content": ""}, *({"content": letter} for letter in text)]
    if call:
        messages.append({"content": "", "tool_calls": [{"function": {"name": call[0], "arguments": call[1]}}]})
    lines = [{"message": message, "done": False} for message in messages]
    lines.append({"done": True, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": 7})
    body = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    return Refusal(200, body, {"content-type": "application/x-ndjson"})


def ollama_model(window=40_960, **more):
    """As /api/show describes one."""
    return Refusal(200, {"model_info": {"general.architecture": "qwen3", "qwen3.context_length": window}, **more})


def chat(text, usage, finish="stop"):
    return Refusal(200, {"choices": [{"message": {"content": text}, "finish_reason": finish}], "usage": usage})

"""A stand-in for a paid model: a server on loopback that answers from a script.

It speaks OpenAI's, Anthropic's, Gemini's or Ollama's protocol, by the path that it is asked at.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


@dataclass
class Say:
    """A reply. With no `finish_reason` its stream breaks off, and with `stalls` it falls silent instead."""

    content: str | list | None
    finish_reason: str | None = "stop"
    beside: dict = field(default_factory=dict)  # More fields of the message, such as reasoning_content.
    usage: dict | None = field(default_factory=USAGE.copy)
    streams: bool = True  # False for a server that ignores `stream`.
    stalls: bool = False


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=lambda: {"Retry-After": "0"})
    details: dict = field(default_factory=dict)  # More fields of the error.


@dataclass
class Raw:
    """A 200 with exactly this body."""

    body: str
    content_type: str = "application/json"


def fenced(source):
    return f"Here is the kernel.\n\n```cpp\n{source}```\n"


def events(*chunks):
    return Raw("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), "text/event-stream")


class ScriptedModel:
    """Each answer is a string, a Say, a Fail, a Raw, or a function from the prompt to one. The last answer repeats.

    Unless told otherwise, a reply reports 1000 tokens in and 100 out.
    """

    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []
        self.keys = []
        self.headers = []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"model": self}))
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def prompts(self):
        return [_text(request) for request in self.requests]

    def answer(self, request, key):
        with self._lock:
            self.requests.append(request)
            self.keys.append(key)
            answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        answer = answer(_text(request)) if callable(answer) else answer
        return Say(answer) if isinstance(answer, str) else answer


def _text(request):
    contents = [
        message.get("content") or message["parts"] for message in request.get("messages") or request["contents"]
    ]
    return "\n".join(each if isinstance(each, str) else "".join(part["text"] for part in each) for each in contents)


def _pieces(content):
    return content.splitlines(keepends=True) if isinstance(content, str) else [content] * bool(content)


def _openai(say, request):
    head = {"id": "scripted", "created": 0, "model": request["model"]}
    if not (say.streams and request.get("stream")):
        message = {"role": "assistant", "content": say.content, **say.beside}
        choice = {"index": 0, "message": message, "finish_reason": say.finish_reason}
        usage = {"usage": say.usage} if say.usage else {}
        return Raw(json.dumps({**head, "object": "chat.completion", "choices": [choice], **usage}))
    deltas = [{"role": "assistant", **say.beside}, *({"content": piece} for piece in _pieces(say.content))]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    if say.finish_reason:
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": say.finish_reason}]})
        chunks += [{"choices": [], "usage": say.usage}] if say.usage else []
    stream = events(*({**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks))
    return Raw(stream.body + "data: [DONE]\n\n" * bool(say.finish_reason), stream.content_type)


def _anthropic(say, request):
    message = {"id": "scripted", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    deltas = [{"type": "text_delta", "text": piece} for piece in _pieces(say.content)]
    counts = {name: count for name, count in (say.usage or {}).items() if name.endswith("input_tokens")}
    usage = {"input_tokens": 1000, "output_tokens": 1} | counts
    reason = "end_turn" if say.finish_reason == "stop" else say.finish_reason
    ending = [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 100}},
        {"type": "message_stop"},
    ]
    return events(
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        *(ending if reason else []),
    )


def _gemini(say, _):
    candidates = [{"content": {"role": "model", "parts": [{"text": piece}]}} for piece in _pieces(say.content)]
    candidates += [{"finishReason": say.finish_reason.upper()}] if say.finish_reason else []
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    return events(*({"candidates": [{"index": 0, **each}], "usageMetadata": usage} for each in candidates))


def _ollama(say, request):
    def line(content, **more):
        return json.dumps({"model": request["model"], "message": {"role": "assistant", "content": content}, **more})

    lines = [line(piece, done=False) for piece in _pieces(say.content)]
    if say.finish_reason:
        lines.append(line("", done=True, done_reason=say.finish_reason, prompt_eval_count=1000, eval_count=100))
    return Raw("\n".join(lines) + "\n", "application/x-ndjson")


_PROTOCOLS = {"/messages": _anthropic, "GenerateContent": _gemini, "/api/chat": _ollama, "/chat/completions": _openai}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.model.headers.append(f"{self.path}\n{self.headers}")
        protocol = next((speak for path, speak in _PROTOCOLS.items() if path in self.path), None)
        if not protocol:
            self._send(404, Raw("{}"))
            return
        key = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        answer = self.model.answer(request, key)
        if isinstance(answer, Fail):
            error = {"error": {"message": answer.message, **answer.details}}
            self._send(answer.status, Raw(json.dumps(error)), answer.headers)
        elif isinstance(answer, Raw):
            self._send(200, answer)
        else:
            self._send(200, protocol(answer, request))
            if answer.stalls:
                self.model.closing.wait()

    def _send(self, status, reply, headers=None):
        """The body ends where the connection does."""
        with suppress(ConnectionError):  # The test has killed the client.
            self.send_response(status)
            for name, value in {"Content-Type": reply.content_type, **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(reply.body.encode())

    def log_message(self, *_):
        pass

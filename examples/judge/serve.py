"""Serve SmolLM2-1.7B-Instruct on 127.0.0.1 as Chat Completions: greedy, in bfloat16, and in batches.

    python serve.py [MODEL_OR_FOLDER [PORT]]

It needs torch and transformers. Batches make one processor core enough.
"""

import json
import queue
import sys
import threading
import time
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MAX_NEW_TOKENS = 100


@torch.inference_mode()
def generate(model, prompts, end):
    """Yield each prompt's index and its new tokens, as soon as they are complete."""
    shared, shortest = 0, min(map(len, prompts))
    while shared < shortest - 1 and len({prompt[shared] for prompt in prompts}) == 1:
        shared += 1
    cache = model(torch.tensor([prompts[0][:shared]]), logits_to_keep=1).past_key_values
    cache.batch_repeat_interleave(len(prompts))
    width = max(map(len, prompts))
    tokens = torch.tensor([[end] * (width - len(prompt)) + prompt[shared:] for prompt in prompts])
    mask = torch.tensor(
        [[1] * shared + [0] * (width - len(prompt)) + [1] * (len(prompt) - shared) for prompt in prompts]
    )
    open_replies = {index: [] for index in range(len(prompts))}
    while open_replies:
        positions = (mask.cumsum(1) - 1)[:, -tokens.shape[1] :]
        logits = model(tokens, mask, positions, cache, logits_to_keep=1).logits
        tokens = logits.argmax(-1)
        kept = []
        for row, (index, reply) in enumerate(list(open_replies.items())):
            reply.append(int(tokens[row]))
            if reply[-1] == end or len(reply) == MAX_NEW_TOKENS:
                yield index, open_replies.pop(index)
            else:
                kept.append(row)
        if kept and len(kept) < len(tokens):
            cache.batch_select_indices(torch.tensor(kept))
        tokens, mask = tokens[kept], torch.nn.functional.pad(mask[kept], (0, 1), value=1)


def main(name="HuggingFaceTB/SmolLM2-1.7B-Instruct", port="18432"):
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    waiting, replies = queue.Queue(), {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = tokenizer.apply_chat_template(
                request["messages"], add_generation_prompt=True, tokenize=False
            )
            prompt = tokenizer.encode(text)
            # A client that timed out and asks again waits for the same reply.
            if text not in replies:
                replies[text] = Future()
                waiting.put((prompt, replies[text]))
            reply = replies[text].result()
            message = {"role": "assistant", "content": tokenizer.decode(reply, skip_special_tokens=True)}
            ending = "stop" if reply[-1] == tokenizer.eos_token_id else "length"
            body = {
                "model": "smollm2-1.7b",
                "choices": [{"index": 0, "message": message, "finish_reason": ending}],
                "usage": {"prompt_tokens": len(prompt), "completion_tokens": len(reply)},
            }
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", flush=True)
    while True:
        batch = [waiting.get()]
        time.sleep(5)
        while not waiting.empty():
            batch.append(waiting.get())
        print(f"answering {len(batch)} requests", flush=True)
        for index, reply in generate(model, [prompt for prompt, _ in batch], tokenizer.eos_token_id):
            batch[index][1].set_result(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])

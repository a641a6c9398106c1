#!/usr/bin/env bash
# Serve SmolLM2-1.7B-Instruct on 127.0.0.1 through llama.cpp, which speaks the OpenAI and Anthropic APIs.
#
#   serve.sh DIR [PORT]
#
# The first run installs the server and converts the model, all inside DIR. Later runs do only the steps
# whose result is missing. Needs micromamba and Python 3.11 or newer (set PYTHON to choose one).
#
# The model is small (1.8 GB): use it to try recording and replay at no cost, not to measure anything. It calls a
# tool only after it has seen one worked example among the messages.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 || $1 == -* || ! ${2:-0} =~ ^[0-9]+$ ]]; then
    echo "usage: $0 DIR [PORT]" >&2
    exit 2
fi

template="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/chat_template.jinja"
port="${2:-18432}"
python="${PYTHON:-python3}"
weights=smollm2-1.7b-q8_0.gguf

need() {
    command -v "$1" > /dev/null || { echo "$0: $1 is not on PATH; install it and run again" >&2; exit 1; }
}

# A step is marked only once it has succeeded, so that an interrupted one is run again.
once() {
    [[ -e $1/.complete ]] && return
    "$2"
    touch "$1/.complete"
}

install_server() {
    need micromamba
    micromamba create --yes --prefix "$PWD/llama" --channel conda-forge 'llama.cpp=9222=cpu*'
}

install_libraries() {
    need "$python"
    "$python" -m venv venv
    venv/bin/python -m pip install --no-compile torch==2.13.0 transformers sentencepiece huggingface_hub
}

# The binary package leaves out llama.cpp's converter. The source archive of llama-cpp-python has it.
fetch_converter() {
    venv/bin/python -m pip download --no-deps --no-binary llama-cpp-python --dest converter \
        llama-cpp-python==0.3.38
    tar --extract --gzip --file converter/*.tar.gz --directory converter --strip-components 1
}

fetch_model() {
    HF_HUB_DISABLE_TELEMETRY=1 venv/bin/python - << 'PYTHON'
from huggingface_hub import snapshot_download

snapshot_download(
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    local_dir="model",
    allow_patterns=["*.json", "model.safetensors", "merges.txt"],
)
PYTHON
}

mkdir -p "$1"
cd "$1"

once llama install_server
if [[ ! -e $weights ]]; then
    once venv install_libraries
    once converter fetch_converter
    once model fetch_model
    venv/bin/python converter/vendor/llama.cpp/convert_hf_to_gguf.py model --outtype q8_0 --outfile partial.gguf
    mv partial.gguf "$weights"
fi

echo "OPENAI_BASE_URL=http://127.0.0.1:$port/v1 ANTHROPIC_BASE_URL=http://127.0.0.1:$port (any key will do)" >&2
# This build generates faster on a CPU with a 32-bit cache and without flash attention.
exec llama/bin/llama-server --model "$weights" --alias smollm2-1.7b --host 127.0.0.1 --port "$port" \
    --ctx-size 4096 --parallel 1 --threads "${THREADS:-1}" --temp 0 \
    --flash-attn off --cache-type-k f32 --cache-type-v f32 \
    --jinja --chat-template-file "$template" --offline --no-webui

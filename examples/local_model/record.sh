#!/usr/bin/env bash
# Record order_status/cassettes afresh from the model that serve.sh is serving.
#
#   record.sh [PORT]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
OPENAI_BASE_URL="http://127.0.0.1:${1:-18432}/v1" OPENAI_API_KEY=none \
    exec pytest --sop-record=all --sop-min-tsr=0

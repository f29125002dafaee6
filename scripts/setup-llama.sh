#!/bin/sh
# Sets up the LLM server that the tests ask: llama.cpp from conda-forge, and SmolLM2 as GGUF, both in .tools/.
# Usage: scripts/setup-llama.sh [CONVERTER]
# CONVERTER is called as `python CONVERTER MODEL_FOLDER OUT.gguf`. Default: tools/to_gguf.py beside the test data.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
converter=${1:-${AFFORDEX_TEST_DATA:-$root/../shared/data}/../tools/to_gguf.py}
python=${PYTHON:-$root/.venv/bin/python}
folder=$root/.tools/llama
model=$root/.tools/smollm2.gguf

if [ ! -f "$model" ] && [ ! -f "$converter" ]; then
    echo "There is no converter at $converter. Set AFFORDEX_TEST_DATA, or name one." >&2
    exit 1
fi
if [ ! -x "$folder/bin/llama-server" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "llama.cpp comes from conda-forge: put micromamba, mamba or conda on the PATH." >&2
        exit 1
    }
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "llama.cpp=*=cpu*"
fi
if [ ! -f "$model" ]; then
    weights=$(HF_HUB_DISABLE_TELEMETRY=1 "$python" -c "
from huggingface_hub import snapshot_download
files = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'model.safetensors']
print(snapshot_download('HuggingFaceTB/SmolLM2-135M-Instruct', allow_patterns=files))")
    "$python" "$converter" "$weights" "$model.f16"
    # This build of llama.cpp has no instructions for half precision, and runs 8 bits several times as fast.
    "$folder/bin/llama-quantize" "$model.f16" "$model.partial" Q8_0 >/dev/null
    mv "$model.partial" "$model"
    rm "$model.f16"
fi
echo "llama-server and SmolLM2 are ready in $root/.tools." >&2

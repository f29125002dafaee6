#!/bin/sh
# Installs detectron2 from conda-forge, in an environment of its own where `affordex build` finds it.
# Usage: scripts/setup-detectron2.sh [cpu|cuda]
set -eu

build=${1:-cpu}
case $build in
    cpu | cuda) ;;
    *) echo "Usage: $0 [cpu|cuda]" >&2 && exit 2 ;;
esac
folder=${AFFORDEX_DETECTRON2:-$HOME/.cache/affordex-detectron2}

if ! ls "$folder"/conda-meta/detectron2-*-"$build"*.json >/dev/null 2>&1; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "This needs micromamba, mamba or conda on the PATH." >&2
        exit 1
    }
    # detectron2 imports pkg_resources, which later versions of setuptools lack.
    "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
        python=3.12 "detectron2=*=$build*" "pytorch=*=$build*" "setuptools<82"
fi
"$folder/bin/python" -I -W ignore -c "import detectron2.engine, detectron2.model_zoo"
echo "detectron2 is ready in $folder." >&2

#!/bin/sh
# Sets up the S3 server that the tests use: SeaweedFS from conda-forge, in .tools/.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
folder=$root/.tools/seaweedfs

if [ ! -x "$folder/bin/weed" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "SeaweedFS comes from conda-forge: put micromamba, mamba or conda on the PATH." >&2
        exit 1
    }
    "$conda" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "seaweedfs>=4.18"
fi
echo "SeaweedFS is ready in $root/.tools." >&2

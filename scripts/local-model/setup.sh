#!/usr/bin/env bash
# Puts llama.cpp and a tiny model in the user's cache. Prints the paths of llama-server and of the model.
# A step's result gets its name only once it is whole, so a run that was cut short goes on from there.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/install.sh

name=SmolLM2-1.7B-Instruct
weights_sha256=f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8
work=$cache/$name
model=$cache/$name-Q8_0.gguf
llama=$cache/llama.cpp
python=$cache/converter/bin/python

need_tools() { need_python "$cache/converter" scripts/local-model/requirements.txt >&2; }

need_llama() {
  if [[ ! -e $llama/installed ]]; then
    have llama-server && have llama-quantize && return
    need_tools
    say "Installing llama.cpp from conda-forge into $llama"
    rm -rf "$llama"
    "$python" scripts/local-model/install_llama.py "$llama" >&2 ||
      fail "cannot install llama.cpp. Run this again, or put llama-server and llama-quantize on PATH"
    touch "$llama/installed"
  fi
  PATH=$llama/bin:$PATH
}

download() {
  local url=${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/$name/resolve/main/$1
  [[ -e $work/$1 ]] && return
  say "Downloading $1"
  curl --fail --location --retry 5 --continue-at - --progress-bar --output "$work/$1.part" "$url" ||
    fail "cannot download $url; run this again to go on from where it stopped"
  mv "$work/$1.part" "$work/$1"
}

check_space() {
  local free used
  free=$(df -Pk "$work" | awk 'NR == 2 { print $4 }')
  used=$(du -sk "$work" | cut -f1)
  ((free + used > 7 << 20)) || fail "preparing the model needs 7 GB in $cache; XDG_CACHE_HOME moves that folder"
}

convert() {
  check_space
  need_tools
  download config.json
  download tokenizer.json
  download model.safetensors
  say "Checking the download"
  if [[ $(sha256sum < "$work/model.safetensors") != "$weights_sha256 "* ]]; then
    rm "$work/model.safetensors"
    fail "the downloaded weights have the wrong checksum, and were deleted; run this again"
  fi
  say "Converting the model for llama.cpp"
  "$python" scripts/local-model/to_gguf.py "$work" "$work/f16.part"
  mv "$work/f16.part" "$work/f16.gguf"
}

quantize() {
  say "Shrinking the model to 8 bits a weight"
  rm -f "$work/model.safetensors"
  llama-quantize "$work/f16.gguf" "$work/q8.part" Q8_0 &> "$work/quantize.log" ||
    fail "llama-quantize failed: $(tail -n 5 "$work/quantize.log")"
  mv "$work/q8.part" "$model"
}

mkdir -p "$cache"
exec 9> "$cache/$name.lock"
flock --nonblock 9 || { say "Waiting for another run that is preparing the model" && flock 9; }

need_llama
if [[ ! -e $model ]]; then
  mkdir -p "$work"
  [[ -e $work/f16.gguf ]] || convert
  quantize
fi
rm -rf "$work"
command -v llama-server
echo "$model"

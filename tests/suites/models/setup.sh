# llama.cpp's server, from conda-forge. Without it, the tests that need it are skipped.
if ! command -v llama-server >/dev/null && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$VIRTUAL_ENV/llama" --channel conda-forge "llama.cpp>=9222=cpu_*"
  ln -sf "$VIRTUAL_ENV/llama/bin/llama-server" "$VIRTUAL_ENV/bin/llama-server"
fi

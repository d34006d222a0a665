#!/usr/bin/env bash
# Checks the given files, or all of them. Run it through `./run lint`, after a build.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

files() { git ls-files --cached --others --exclude-standard -- "${paths[@]}" | grep -E "$1" || true; }
paths=("$@")

files '\.(h|cpp|cu|cuh)$' | xargs -r clang-format --dry-run --Werror
files '\.py$' | xargs -r ruff check
files '\.py$' | xargs -r ruff format --check
files '^tools/.*\.py$' | xargs -r mypy

# A file that this build leaves out, such as an absent back end's, has no compile command.
files '\.cpp$' | while read -r file; do
  if grep -qF "$PWD/$file\"" build/compile_commands.json; then echo "$file"; fi
done | xargs -r -P "$(nproc)" -n 1 clang-tidy -p build --quiet

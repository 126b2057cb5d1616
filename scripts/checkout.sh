# shellcheck shell=bash
# Brings a checkout's Python environment and front end up to date. Source it after install.sh.

# sync_python ROOT [OPTION...]
sync_python() {
  [[ -x $1/.venv/bin/kembench ]] || say "installing the Python packages of uv.lock into $1/.venv"
  # Compiled bytecode saves seconds at each start of a service. It is slow to check, so do it once.
  local options=(--frozen --inexact --quiet --project "$1" "${@:2}")
  export UV_PROJECT_ENVIRONMENT=$1/.venv
  uv sync --check "${options[@]}" 2>/dev/null || uv sync --compile-bytecode "${options[@]}"
}

# run_if_changed STAMP DIGEST MESSAGE COMMAND...
run_if_changed() {
  [[ -f $1 && $(<"$1") == "$2" ]] && return 0
  say "$3"
  "${@:4}"
  printf '%s\n' "$2" >"$1"
}

# build_front_end ROOT
build_front_end() (
  cd "$1/frontend" || exit
  local sources
  sources=$(find src ./*.html ./*.json ./*.ts -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
  run_if_changed node_modules/.stamp "$(sha256sum package-lock.json)" \
    "installing the npm packages of package-lock.json into $PWD/node_modules" \
    npm ci --no-audit --no-fund --no-update-notifier --loglevel=error
  run_if_changed dist/.stamp "$sources" "building the front end" npm run --silent build
)

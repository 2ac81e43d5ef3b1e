# shellcheck shell=bash
# Runs named stages, some side by side, and reports each one's time. Their output goes to build/logs,
# and is shown only if they fail.

LOGS=$BUILD/logs
LANES=()

# stage NAME COMMAND...
stage() {
  local name=$1 log=$LOGS/$1.log started=$SECONDS status=0 summary
  mkdir -p "$LOGS"
  CLUSTER_LOGS=$LOGS/$name "${@:2}" >"$log" 2>&1 </dev/null || status=$?
  # pytest's and ctest's last word, which also counts what was skipped.
  summary=$(sed -nE 's/^=+ (.*) in [0-9.]+s.*/\1/p; s/^[0-9]+% tests passed, //p' "$log" | tail -n 1)
  if ((status)); then tail -n 200 "$log" >&2; fi
  say "$(printf '%-12s %-6s %4d s  %s' "$name" "$( ((status)) && echo FAILED || echo passed)" \
    $((SECONDS - started)) "$summary")"
  return "$status"
}

# run_stages NAME...: one after another, each by its function stage_NAME, and all even if one fails.
run_stages() {
  local name status=0
  for name; do
    rm -rf "${LOGS:?}/$name"
    stage "$name" "stage_$name" || status=1
  done
  return "$status"
}

# lane COMMAND...: starts it beside the other lanes, in a process group of its own.
lane() {
  set -m
  "$@" &
  set +m
  LANES+=($!)
  trap 'kill -- "${LANES[@]/#/-}" 2>/dev/null' EXIT
}

# Fails if any lane has.
await_lanes() {
  local pid status=0
  for pid in "${LANES[@]}"; do wait "$pid" || status=1; done
  LANES=()
  trap - EXIT
  return "$status"
}

# check_stage_names NAME...
check_stage_names() {
  local name
  for name; do
    declare -F "stage_$name" >/dev/null ||
      die "there is no suite '$name'; the suites are: $(compgen -A function stage_ | cut -c7- | xargs)"
  done
}

run_pytest() { PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest "$@"; }
# For a command line that scripts/cluster or scripts/control-plane runs.
# shellcheck disable=SC2034  # the caller's
PYTEST=(env PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 -m pytest --verbose --durations=10)
# What tests/dra needs of scripts/cluster.
# shellcheck disable=SC2034  # the caller's
DRA_CLUSTER=(--gpu mi300x:4 --add-node mi300x --set delivery=dra)

# What tests/console needs of scripts/control-plane.
# shellcheck disable=SC2034  # the caller's
TRUSTS_TEST_PROVIDER=(
  --api-server-flag --oidc-issuer-url=https://10.96.0.1:8443 --api-server-flag --oidc-client-id=amvgpu
  --api-server-flag --oidc-username-claim=email --api-server-flag --oidc-ca-file=pki/ca.crt
)

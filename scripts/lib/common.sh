# shellcheck shell=bash disable=SC2034  # the scripts that source this use the variables
# Paths, pinned versions and messages that all scripts share.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$ROOT/build
TOOLS=$(realpath -m "$BUILD/tools") # conda's libraries know the real path
CHART=$ROOT/deploy/helm/amvgpu
VERSION=$(sed -n 's/^version: .* //p' "$CHART/Chart.yaml")
RELEASED_COMMIT=53c586b # the last release, which the promises of compatibility are tested against

# Tests run on this Kubernetes. `make test-long` repeats some on the oldest that is supported.
NEWEST_KUBERNETES=1.34.3
OLDEST_KUBERNETES=1.30.3
KUBERNETES_VERSION=${KUBERNETES_VERSION:-$NEWEST_KUBERNETES}
KUBERNETES=kubernetes # its folder in $TOOLS
[[ $KUBERNETES_VERSION == "$NEWEST_KUBERNETES" ]] || KUBERNETES+=-$KUBERNETES_VERSION
CLUSTER_PATH=$BUILD/bin:$TOOLS/$KUBERNETES/bin:$TOOLS/containerd/usr/bin:$TOOLS/node/usr/bin

say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# quietly WHAT COMMAND...: shows a dot every two seconds, and the output only if COMMAND fails.
quietly() {
  local what=$1 output status=0 started=$SECONDS
  shift
  printf '==> %s ' "$what" >&2
  # The dots end with the pipe, so nothing outlives an interrupt.
  output=$(
    set -o pipefail
    "$@" 2>&1 </dev/null | while :; do
      code=0
      IFS= read -rt 2 line || code=$?
      if ((code == 0)); then
        printf '%s\n' "$line"
      else
        printf '%s' "$line"
        ((code > 128)) || break
      fi
      ((SECONDS - ${dotted:-$started} < 2)) || { printf . >&2 && dotted=$SECONDS; }
    done
  ) || status=$?
  if ((status)); then
    printf ' failed\n%s\n' "$(tail -n 40 <<<"$output")" >&2
    return "$status"
  fi
  printf ' %d s\n' $((SECONDS - started)) >&2
}

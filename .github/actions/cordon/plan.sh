#!/usr/bin/env bash
# Decides where the program and the store are, and whether this job may save them.
set -euo pipefail

if [[ $RUNNER_OS != Linux ]]; then
  echo "::error title=Cordon::This action needs a Linux runner."
  exit 125
fi
hash() { sha256sum | cut -c 1-16; }
source_hash=$(cd "$ACTION_PATH/../../.." &&
  find CMakeLists.txt include src scripts/cmake docs/schemas -type f -print0 | LC_ALL=C sort -z |
  xargs -0 sha256sum | hash)

# Under pull_request_target and workflow_run the ref is the default branch too, but the files may
# be a stranger's. So they may be wherever a job has checked out another commit than its own.
top=$(realpath -m -- "$INPUT_FOLDER")
until [[ -e $top/.git || $top == / ]]; do top=$(dirname "$top"); done
trusted=false
if [[ $GITHUB_EVENT_NAME =~ ^(push|schedule|workflow_dispatch)$ && -n $DEFAULT_BRANCH &&
  $GITHUB_REF == "refs/heads/$DEFAULT_BRANCH" && $(git -C "$top" rev-parse HEAD) == "$GITHUB_SHA" ]]; then
  trusted=true
fi
restores=true
[[ $INPUT_CACHE != false ]] || restores=false

home=$RUNNER_TEMP/cordon
cat >>"$GITHUB_OUTPUT" <<END
program=$home/bin/$source_hash/cordon
cache=$home/cache
trusted=$trusted
restores=$restores
saves=$($restores && $trusted && echo true || echo false)
prefix=cordon-$RUNNER_ARCH-$source_hash-$(printf '%s\0' "$INPUT_FOLDER" "$INPUT_PROFILE" | hash)-
paths<<PATHS
$home/bin
$home/cache/cordon/store/*
!$home/cache/cordon/store/shared-*
PATHS
END

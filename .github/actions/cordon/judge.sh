#!/usr/bin/env bash
# Reviews a pull request, and verifies anything else. Only the default branch uses its own config.
set -euo pipefail

not_run() {
  echo "::error title=Cordon::$1"
  echo status=not_run >>"$GITHUB_OUTPUT"
  exit 125
}

options=("--engine=$INPUT_ENGINE" --build)
while IFS= read -r word; do
  word=${word%$'\r'}
  [[ -z $word ]] || options+=("$word")
done <<<"$INPUT_ARGS"

[[ -d $INPUT_FOLDER && $(realpath -- "$INPUT_FOLDER") == "$(realpath --no-symlinks -- "$INPUT_FOLDER")" ]] ||
  not_run "working-directory is no folder, or lies behind a link."
# Git runs only at the top. A change can make any folder of its own look like a bare repository,
# with a config that names programs.
top=$(realpath -- "$INPUT_FOLDER")
until [[ -e $top/.git || $top == / ]]; do top=$(dirname "$top"); done
pushd "$top" >/dev/null

branch=${GITHUB_BASE_REF:-$DEFAULT_BRANCH}
base=refs/remotes/origin/$branch
# A checkout has one commit by default. The merge base needs more, as does telling a broken build
# from a lack of the sandbox's.
deepen=()
[[ $(git rev-parse --is-shallow-repository) == false ]] || deepen=(--unshallow)
if ((${#deepen[@]})) || ! git rev-parse --quiet --verify "$base" >/dev/null; then
  git fetch --quiet --no-tags "${deepen[@]}" origin "+refs/heads/$branch:$base" "$(git rev-parse HEAD)" ||
    not_run "The history cannot be fetched. Give actions/checkout 'fetch-depth: 0'."
fi
# Under pull_request_target a checkout has the base by default, which would pass.
[[ -z $CHANGE ]] || git merge-base --is-ancestor "$CHANGE" HEAD 2>/dev/null ||
  not_run "The checkout lacks the pull request's commit. Give actions/checkout that as its 'ref'."
popd >/dev/null
cd -- "$INPUT_FOLDER"

cache=("--cache-project=$GITHUB_REPOSITORY/$INPUT_FOLDER")
if [[ -n ${GITHUB_BASE_REF:-} ]]; then
  command=(review "--base=$base" ${INPUT_PROFILE:+"--profile=$INPUT_PROFILE"})
elif [[ $IS_TRUSTED == true ]]; then
  command=(verify --cache=write "${cache[@]}")
else
  command=(verify --cache=read "${cache[@]}" "--config-from=$base")
fi
if [[ ${command[0]} == verify && -n $INPUT_PROFILE ]]; then
  # With a dash it would be an option.
  [[ $INPUT_PROFILE != -* ]] || INPUT_PROFILE=" $INPUT_PROFILE"
  command+=("$INPUT_PROFILE")
fi

code=0
"$PROGRAM" "${command[@]}" --workspace=. "${options[@]}" || code=$?
statuses=(pass fail attention)
echo "status=${statuses[code]:-not_run}" >>"$GITHUB_OUTPUT"
[[ $code != 2 || $INPUT_ALLOW_ATTENTION != true ]] || code=0
exit "$code"

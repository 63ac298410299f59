#!/usr/bin/env bash
# Unpacks the .tar.gz somewhere new, and uses its manual page, completions and library.
#
#   installed.sh BUILD_FOLDER
set -euo pipefail
trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
here=$(dirname "$0")
mkdir prefix project
tar -C prefix --strip-components=1 -xf "$1"/packages/*.tar.gz
cmake --install "$1" --prefix "$PWD/direct" >/dev/null
diff <(cd prefix && find . | sort) <(cd direct && find . | sort)
[[ -s prefix/share/cordon/schemas/result.schema.json ]]

[[ -z $(groff -man -ww -z prefix/share/man/man1/cordon.1 2>&1) ]]
[[ $(groff -man -Tascii -P-cbou prefix/share/man/man1/cordon.1) == *--kill-after-output* ]]
zsh -n prefix/share/zsh/site-functions/_cordon

# shellcheck disable=SC1091
source prefix/share/bash-completion/completions/cordon
completes() {
  COMP_WORDS=(cordon "$@") COMP_CWORD=$#
  _cordon
  echo "${COMPREPLY[*]}"
}
[[ $(completes ver) == verify ]]
[[ $(completes logs --fr) == --from-byte ]]
[[ $(completes run --mode scr) == scratch ]]

cmake -S "$here/consumer" -B build -G Ninja "-DCMAKE_PREFIX_PATH=$PWD/prefix" --log-level=WARNING
cmake --build build
[[ $(cd project && ../build/consumer pwd) == $'/workspace\nexited' ]]

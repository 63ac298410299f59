#!/usr/bin/env bash
# Holds src to the layout in docs/architecture.md: a folder includes only from its own row and the
# rows below it, only src/base/os makes the host's calls that only Linux has, and nothing above the
# back ends asks which one it has.
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A row_of
rows=0
while read -r folders; do
  rows=$((rows + 1))
  for folder in $folders; do row_of[$folder]=$rows; done
done < <(sed -n '/^## Source tree/,/^## /s/^| \(`[^|]*\)|.*/\1/p' docs/architecture.md | tr -d '`,')

status=0
complain() { echo "$*" >&2 && status=1; }
for path in src/*/; do
  folder=$(basename "$path")
  [[ -n ${row_of[$folder]:-} ]] || complain "$path is not in the table of docs/architecture.md"
  while IFS=: read -r file used; do
    [[ $used == "$folder" || $used == cordon ]] && continue
    if ((${row_of[$used]:-0} < ${row_of[$folder]:-0})) || [[ $used == supervisor ]]; then
      complain "$file includes from $used, which is not below it"
    fi
  done < <(grep -ro '^#include "[a-z]*/' "$path" | sed 's/#include "//; s,/$,,' | sort -u)
  if ((${row_of[$folder]:-0} < row_of[backend])) && grep -rnE 'is_(on_)?cluster|backend/kubernetes/' "$path" >&2; then
    complain "$path asks for the kind of back end; ask backend::abilities() instead"
  fi
done

linux='<linux/|<sys/(eventfd|inotify|prctl|signalfd|syscall|vfs)\.h>|\bst_[amc]tim\b|\b(O_PATH|O_TMPFILE'
linux+='|POLLRDHUP|SO_PEERCRED|F_SETPIPE_SZ|SOCK_CLOEXEC|MSG_NOSIGNAL|TIOCGPTN)\b|::(accept4|pipe2'
linux+='|memfd_create|statx|splice|close_range|fdatasync|posix_fallocate|sigtimedwait)\('
if grep -rnE "$linux" src --exclude-dir=os --exclude-dir=supervisor >&2; then
  complain "only Linux has those; put them behind a function in src/base/os"
fi
exit "$status"

#!/bin/sh
# Stands before node on PATH, since many test scripts set NODE_OPTIONS and so lose the hook.
own=${0%/*}
hook="--require ${own%/*}/node.cjs"
case " ${NODE_OPTIONS-} $*" in
  # Node's permission model would refuse to read the hook.
  *\ --permission* | *--experimental-permission*)
    case ${NODE_OPTIONS-} in *"$hook"*) NODE_OPTIONS=${NODE_OPTIONS%%"$hook"*}${NODE_OPTIONS#*"$hook"} ;; esac
    ;;
  *"$hook"*) ;;
  *) [ -z "${CORDON_TEST_REPORT-}" ] || export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$hook" ;;
esac
IFS=:
set -f
for folder in ${PATH##*"$own":}; do
  [ "$folder" != "$own" ] && [ -f "$folder/node" ] && [ -x "$folder/node" ] && exec "$folder/node" "$@"
done
echo "node: not found" >&2
exit 127

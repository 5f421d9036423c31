#!/bin/sh
# Comes first on PATH under the name of each program in start.sh, and starts the real one.
program=${0##*/}
_SREVIEW_RECORDERS=${0%/bin/*}
# A version manager looks the program up again, and must not find this script.
while :; do
  case $PATH in
  *"$_SREVIEW_RECORDERS/bin:"*) PATH=${PATH%%"$_SREVIEW_RECORDERS/bin:"*}${PATH#*"$_SREVIEW_RECORDERS/bin:"} ;;
  *) break ;;
  esac
done

# Keeps the arguments, the output and the exit code. The first argument is the exit code for failing tests.
record() {
  failing=$1
  shift
  file=$(mktemp "$_SREVIEW_RECORDERS/results/$program-XXXXXX") || exit
  echo "$* $GOFLAGS" | tr '\n' ' ' >"$file"
  echo >>"$file"
  "$program" "$@" >>"$file" 2>&1
  code=$?
  tail -n +2 "$file"
  printf '\nexit %s\n' "$code" >>"$file"
  [ "$code" = "$failing" ] && exit 0
  exit "$code"
}

case "$program $1 $2" in
'go test '*)
  shift
  record 1 test -json "$@"
  ;;
'cargo test '* | 'cargo t '* | 'cargo +'*' test')
  added=
  for argument; do
    shift
    # These change only what is printed, and the results are read from that.
    case $argument in -q | --quiet | -v | -vv | --verbose | --nocapture | --no-capture | --no-fail-fast) continue ;; esac
    set -- "$@" "$argument"
    case $added$argument in test | t) added=yes && set -- "$@" --no-fail-fast ;; esac
  done
  record 101 "$@"
  ;;
esac

# A command such as `PYTHONPATH=src pytest` has replaced the variables.
. "$_SREVIEW_RECORDERS/variables.sh"
# Node takes a reporter with no destination only if it is the only reporter.
destination='  --test-reporter-destination=stdout'
NODE_OPTIONS=${NODE_OPTIONS%"$destination"}
case "$* ${NODE_OPTIONS%%"$_SREVIEW_RECORDERS"*}" in
*--test-reporter-destination*) ;;
*--test-reporter*) NODE_OPTIONS=$NODE_OPTIONS$destination ;;
esac
exec "$program" "$@"

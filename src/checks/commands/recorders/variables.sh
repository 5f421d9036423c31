# Adds the recorders to the variables that load them, unless they are there.
case $NODE_OPTIONS in
*"$_SREVIEW_RECORDERS"*) ;;
*)
  NODE_OPTIONS="$NODE_OPTIONS --require \"$_SREVIEW_RECORDERS/preload.cjs\""
  export NODE_OPTIONS="$NODE_OPTIONS --test-reporter=\"$_SREVIEW_RECORDERS/node.cjs\" --test-reporter-destination=stdout"
  ;;
esac
case $PYTHONPATH in
*"$_SREVIEW_RECORDERS"*) ;;
*) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$_SREVIEW_RECORDERS" ;;
esac
case $PYTEST_PLUGINS in
*sreview_pytest*) ;;
*) export PYTEST_PLUGINS="${PYTEST_PLUGINS:+$PYTEST_PLUGINS,}sreview_pytest" ;;
esac

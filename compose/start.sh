#!/bin/sh
# Starts kueue-board in compose.yaml, on the demo or on $SOURCE.
set -eu

# Grafana and Prometheus read the same file. It is kept, because Grafana reads it only when it starts.
[ -s "$KUEUE_BOARD_TOKEN_FILE" ] || python -c 'import secrets; print(secrets.token_hex(24))' >"$KUEUE_BOARD_TOKEN_FILE"

if [ -z "$SOURCE" ]; then
  exec kueue-board demo "$@"
elif [ -f "$SOURCE" ] && grep -Eq '(^|^ {2,4}"|[{,] ?")current-context"?:' "$SOURCE"; then
  exec kueue-board serve --kubeconfig "$SOURCE" "$@"
else
  exec kueue-board serve --from-file "$SOURCE" "$@"
fi

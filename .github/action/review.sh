# Runs the review, and exits as it does.
set -euo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/sreview.XXXXXX")
args=()
paths=()
while IFS= read -r line; do
  line=${line%$'\r'}
  [ -n "$line" ] || continue
  if [ "$line" = -- ] || [ "${#paths[@]}" -gt 0 ]; then paths+=("$line"); else args+=("$line"); fi
done <<<"$INPUT_ARGS"

# These come last so that they win: whether the cache is safe was decided from them.
args+=(--sandbox "$INPUT_SANDBOX")
[ "$USE_MODEL" = true ] || args+=(--no-model)
[ "$USE_EXEC" = true ] || args+=(--no-exec)
[ "$USE_CACHE" = true ] || args+=(--no-cache)
[ -z "$INPUT_DISMISS" ] || args+=(--dismiss "$INPUT_DISMISS")
[ -z "$INPUT_API_KEY" ] || export "$KEY_VARIABLE=$INPUT_API_KEY"

# Annotations would repeat the posted comments. sreview prints them by itself when it cannot post.
if [ "$USE_POST" = true ]; then
  export GITHUB_TOKEN=$INPUT_GITHUB_TOKEN
  args+=(--post github)
else
  args+=(--output github=-)
fi
args+=(--output text=- --output "json=$reports/report.json" --output "markdown=$reports/report.md")
args+=(--output "sarif=$reports/report.sarif" --output "html=$reports/report.html")
[ -z "$INPUT_RANGE" ] || args=("$INPUT_RANGE" "${args[@]}")
[ "${#paths[@]}" -eq 0 ] || args+=("${paths[@]}")

# A runner's stdin is an empty pipe, which would be taken for the diff.
status=0
node "$GITHUB_ACTION_PATH/bin/sreview.js" review "${args[@]}" </dev/null || status=$?

if [ -s "$reports/report.json" ]; then
  [ -s "$GITHUB_STEP_SUMMARY" ] || cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"
  {
    echo "verdict=$(node -p 'require(process.argv[1]).verdict' "$reports/report.json")"
    echo "reports=$reports"
  } >>"$GITHUB_OUTPUT"
fi
if [ "$USE_CACHE" = true ] && [ -d "$SREVIEW_CACHE_DIR" ]; then echo 'cached=true' >>"$GITHUB_OUTPUT"; fi
exit "$status"

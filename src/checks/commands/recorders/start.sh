# Read by the check's shell, in the copy's root, before the check's command. Each runner that the command starts then
# writes its results into results/, and exits 0 in spite of failing tests, so that the rest of the command runs.
export _SREVIEW_RECORDERS="$PWD/.git/node_modules/sreview-recorders"
for _program in node python python3 pytest uv poetry go cargo; do
  if command -v "$_program" >/dev/null; then ln -s ../shim.sh "$_SREVIEW_RECORDERS/bin/$_program"; fi
done
. "$_SREVIEW_RECORDERS/variables.sh"
export PATH="$_SREVIEW_RECORDERS/bin:$PATH"
export MAVEN_OPTS="$MAVEN_OPTS -Dmaven.test.failure.ignore=true"

# A task runner must not remember this run as a success.
export TURBO_CACHE_DIR="$_SREVIEW_RECORDERS/turbo" TURBO_REMOTE_CACHE_READ_ONLY=true NX_SKIP_NX_CACHE=true

# The sandbox cuts the middle out of long output, and a crash may show only there.
exec >>"$_SREVIEW_RECORDERS/results/output" 2>&1

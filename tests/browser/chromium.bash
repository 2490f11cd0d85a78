# shellcheck shell=bash
# Headless Chromium, for the tests of any page.

# browse ARGUMENT...: runs Chromium with a fresh profile, and with none of its own network traffic.
browse() {
  local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync "--window-size=1400,1100")
  # Chromium refuses to start as root with its sandbox.
  ((EUID != 0)) || flags+=(--no-sandbox)
  local profile
  profile=$(mktemp -d "$BATS_TEST_TMPDIR/profile.XXXXXX")
  timeout 180 chromium "${flags[@]}" --user-data-dir="$profile" "$@" 2>"$profile.log" ||
    { cat "$profile.log" >&2 && return 1; }
}

# evaluate FILE SCRIPT: runs SCRIPT, the body of a function, in a copy of the page, and prints what it returns.
evaluate() {
  local copy=$BATS_TEST_TMPDIR/evaluated.html
  cat "$1" - >"$copy" <<HTML
<script>
let answer;
try { answer = (() => { $2 })(); } catch (error) { answer = error; }
document.documentElement.textContent = 'answer:' + btoa(unescape(encodeURIComponent(answer)));
</script>
HTML
  browse --dump-dom "file://$copy" | sed -n 's/.*>answer:\([A-Za-z0-9+/=]*\).*/\1/p' | base64 --decode
}

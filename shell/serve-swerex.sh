# shellcheck shell=bash
# Usage: PORT COMMAND... Starts a SWE-ReX server with the token $TSUGI_TOKEN, then execs COMMAND.
# Fargate provides no stream to a container, so it is the only backend that needs a server in the sandbox.

token=$TSUGI_TOKEN
unset TSUGI_TOKEN

if ! server=$(command -v swerex-remote); then
  # Separate from the project's environment.
  venv=${TMPDIR:-/tmp}/.tsugi-swerex
  python3 -m venv "$venv" && "$venv/bin/pip" install --quiet swe-rex==1.4.0 aiohttp || exit 97
  server=$venv/bin/swerex-remote
fi

# Restarts the server if the model kills every Python process. The relay keeps the shell running meanwhile.
while :; do
  "$server" --port "$1" --auth-token "$token" >/dev/null
  sleep 0.5
done &
exec "${@:2}"
